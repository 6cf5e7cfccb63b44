from collections.abc import Callable, Iterator
from typing import Any

def take_rows(
    remaining: Iterator[Any],
    size: int,
    first: int,
    name: str,
    max_length: int,
    check: Callable[[Any, int, str], str | list[Any]],
) -> tuple[tuple[str | list[Any], ...], bool]: ...
