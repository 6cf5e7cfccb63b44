"""Keep models that take long to build in the user's cache folder.

A file is a NumPy archive: a model's arrays, and the rest of its state as JSON. Loading one runs no
code, and the archive's checksums show whether it is whole.
"""

import hashlib
import json
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from sklm._core.estimator import M
from sklm._core.storage import FORMAT_VERSION, State
from sklm.io._files import drafting


def cached(name: str, recipe: State, model_type: type[M], build: Callable[[], M]) -> M:
    """Load the model of this name, or build and store it.

    ``recipe`` holds whatever the model depends on besides its name, such as the versions of its
    data and of the code that builds it. A model from another recipe is stale, and is replaced.
    Processes that build at once each write a whole file, and the last one stays.
    """
    path = cache_path(name)
    stamp = json.dumps([name, FORMAT_VERSION, recipe], sort_keys=True)
    with suppress(Exception):  # missing, stale or damaged in any way: the remedy is the same
        return model_type.from_state(_load(path, stamp))
    model = build()
    try:
        _store(path, stamp, model.to_state())
    except OSError as error:
        warnings.warn(
            f"The model cannot be cached in {path.parent} ({error.strerror}), so it will be built "
            "again next time. Set SKLM_CACHE to a folder that can be written.",
            stacklevel=3,
        )
    return model


def cache_folder() -> Path:
    """Return the folder that ``SKLM_CACHE`` names, or else the user's."""
    return Path(os.environ.get("SKLM_CACHE") or user_cache_path("sklm", appauthor=False))


def cache_path(name: str) -> Path:
    """Return the file for a name, which may be of any length."""
    return cache_folder() / f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.npz"


def _store(path: Path, stamp: str, state: State) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: Any) -> State:
        arrays[key := str(len(arrays))] = array
        return {"__array__": key}

    outline = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft:
        np.savez(draft, stamp=stamp, outline=outline, **arrays)


def _load(path: Path, stamp: str) -> State:
    with path.open("rb") as file, np.load(file) as archive:
        if archive["stamp"] != stamp:
            raise ValueError("stale")
        return json.loads(
            archive["outline"].tobytes(),
            object_hook=lambda part: archive[part["__array__"]] if "__array__" in part else part,
        )
