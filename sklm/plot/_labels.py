"""How every display writes users' text, and how much room that takes."""

from typing import Any

AS_IT_IS = {"parse_math": False, "usetex": False}  # labels are users' text
MAX_SIDE = 100  # inches; a larger picture would take hundreds of megabytes
SMALLEST_FONT, _LARGEST_FONT = 5, 10  # points

_MAX_LABEL = 32  # characters
_CHARACTER_WIDTH = 0.085  # inches, in the largest font


def short_label(name: Any) -> str:
    """Put a name on one line of bounded length. Similar names differ at either end."""
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(name))
    half = _MAX_LABEL // 2
    return text if len(text) <= _MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def text_width(texts: list[str]) -> float:
    """Return the inches that the longest text takes in the largest font."""
    return _CHARACTER_WIDTH * max(map(len, texts))


def font_size(room: float, needed: float) -> float:
    """Return the font size for text that takes ``needed`` inches in the largest font."""
    return _LARGEST_FONT * min(1, room / needed)
