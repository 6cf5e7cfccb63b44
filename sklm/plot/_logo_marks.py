"""Draw one token of a logo. This module needs matplotlib, so import it only to draw."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from sklm._core.sentinels import Sentinel
from sklm.plot._labels import AS_IT_IS, SMALLEST_FONT

_WIDTH = 0.92  # of a stack, as a share of its position
_LARGEST_FONT = 15  # points


def default_color(token: Any, index: int, letters: bool) -> Any:
    """Return a strong colour for a letter, and a pale one for the box of a word."""
    if isinstance(token, Sentinel):
        return "0.85"
    return colormaps["tab10"](index % 10) if letters else colormaps["Pastel1"](index % 8)


def _draw_box(ax: Any, x: float, y: float, height: float, color: Any) -> Any:
    """Fill a part of a stack."""
    box = Rectangle((x - _WIDTH / 2, y), _WIDTH, height, facecolor=color, edgecolor="white")
    box.set(linewidth=0.5, in_layout=False)
    return ax.add_artist(box)


def draw_letter(ax: Any, letter: str, x: float, y: float, height: float, color: Any) -> Any:
    """Stretch a letter over a part of a stack."""
    outline = _outline(letter)
    path = Path(np.asarray(outline.vertices) * (_WIDTH, height) + (x, y), outline.codes)
    return ax.add_artist(PathPatch(path, facecolor=color, linewidth=0, in_layout=False))


def draw_word(ax: Any, word: str, x: float, y: float, height: float, color: Any) -> Any:
    """Write a word in a box, as large as fits, unless that is too small to read."""
    corners = ax.transData.transform([(0, 0), (_WIDTH, height)])
    room = (corners[1] - corners[0]) * 72 / ax.figure.dpi
    width = text_to_path.get_text_width_height_descent(word, FontProperties(size=1), False)[0]
    font = min(0.9 * room[0] / max(width, 1), 0.9 * room[1], _LARGEST_FONT)
    if word and font >= SMALLEST_FONT:
        style = {"ha": "center", "va": "center_baseline", "in_layout": False, **AS_IT_IS}
        ax.text(x, y + height / 2, word, fontsize=font, **style)
    return _draw_box(ax, x, y, height, color)


@lru_cache(maxsize=256)
def _outline(letter: str) -> Path:
    """Fit a letter to a unit square that stands on the origin. I and - do not become blocks."""
    font = FontProperties(family="sans-serif", weight="bold")
    vertices, codes = text_to_path.get_text_path(font, letter, ismath=False)
    if not len(vertices):
        return _outline("␣")
    box = Path(vertices, codes).get_extents()
    size = np.maximum(box.size, 0.5 * text_to_path.FONT_SCALE)
    return Path((vertices - box.get_points().mean(axis=0)) / size + (0, 0.5), codes)
