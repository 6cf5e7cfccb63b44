"""Find a public file under SKLM_DATA, or download it to the cache."""

import os
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sklearn.utils import Bunch

from sklm._core.checks import check_flag
from sklm.io._cache import cache_folder

HOST = "https://raw.githubusercontent.com"


class Source(NamedTuple):
    """Where a file is published, and on what terms."""

    address: str  # on the host
    sha256: str
    license: str
    credit: str


@cache
def sources() -> dict[str, Source]:
    """Return the source of each file, by its name under SKLM_DATA."""
    text = files("sklm.datasets").joinpath("data/sources.toml").read_text("utf-8")
    return {
        name: Source(
            f"{origin['repository']}/{origin['commit']}/{file['path']}",
            file["sha256"],
            origin["license"],
            origin["credit"],
        )
        for origin in tomllib.loads(text)["source"]
        for name, file in origin["files"].items()
    }


def fetch(name: str, verbose: int) -> Bunch:
    """Return the path, address, licence and credit of a file."""
    source = sources()[name]
    url = f"{HOST}/{source.address}"
    if data := os.environ.get("SKLM_DATA"):
        if not ((path := Path(data, name)).is_file() and path.stat().st_size):
            raise FileNotFoundError(
                f"SKLM_DATA is set, so nothing is downloaded, but {path} is missing or empty. "
                f"Save {url} there, compressed if the name says so, or unset SKLM_DATA."
            )
    else:
        path = _download(url, source.sha256, _cached_as(name, url), verbose)
    return Bunch(path=path, url=url, license=source.license, credit=source.credit)


def with_targets(found: Bunch, X_y: tuple[list[Any], list[Any]], return_X_y: Any) -> Any:
    """Return what the fetcher of a labelled set does."""
    X, y = X_y
    return (X, y) if check_flag("return_X_y", return_X_y) else Bunch(data=X, target=y, **found)


def _cached_as(name: str, url: str) -> Path:
    """Return the place of a download, which is kept as it came."""
    suffix = PurePosixPath(name).suffix
    if suffix in (".gz", ".xz") and not url.endswith(suffix):
        name = name.removesuffix(suffix)
    return cache_folder() / "datasets" / name


def _download(url: str, sha256: str, path: Path, verbose: int) -> Path:
    import pooch  # with requests, too slow for every import of sklm

    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, progressbar=bool(verbose))
    except OSError as error:
        if (response := getattr(error, "response", None)) is not None:
            response.close()  # pooch leaves a refusal's connection open
        raise OSError(
            f"Cannot download {url} to {path} ({error}). Try again, save the file there yourself, "
            "or set SKLM_CACHE to another folder."
        ) from error
    return path
