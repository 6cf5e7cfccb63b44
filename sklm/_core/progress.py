"""The progress bar behind ``verbose``."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], verbose: int, description: str, unit: str, total: int | None = None
) -> Iterable[Item]:
    """Pass ``items`` through, with a bar on standard error if ``verbose``."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=description, unit=f" {unit}", total=total)
