"""Keep models that take long to build in the user's cache folder.

A file is a run of NumPy arrays: checksums, a model's arrays, and the rest of its state as JSON.
Loading one runs no code, and takes half the time of a NumPy archive, which copies in small pieces.
"""

import hashlib
import json
import os
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from sklm._core.estimator import M
from sklm._core.storage import FORMAT_VERSION, State, require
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
    return cache_folder() / f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.npy"


def _store(path: Path, stamp: str, state: State) -> None:
    arrays: list[NDArray[Any]] = []

    def set_aside(array: Any) -> State:
        arrays.append(array)
        return {"__array__": len(arrays) - 1}

    outline = json.dumps([stamp, state], default=set_aside).encode()
    arrays.append(np.frombuffer(outline, np.uint8))
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafting(path) as draft, draft.open("wb") as file:
        for array in (np.array(list(map(_checksum, arrays)), np.uint32), *arrays):
            np.save(file, array, allow_pickle=False)


def _load(path: Path, stamp: str) -> State:
    with path.open("rb") as file:
        checksums = np.load(file).tolist()
        arrays = [np.load(file) for _ in checksums]
    require(list(map(_checksum, arrays)) == checksums, "damaged")
    stored_stamp, state = json.loads(
        arrays[-1].tobytes(),
        object_hook=lambda part: arrays[part["__array__"]] if "__array__" in part else part,
    )
    require(stored_stamp == stamp, "stale")
    return state


def _checksum(array: NDArray[Any]) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)
