"""The labelled grid of colours that the displays of tags draw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sklm._core.extras import import_extra
from sklm.plot._labels import AS_IT_IS, MAX_SIDE, SMALLEST_FONT, font_size, short_label, text_width

_ROW_HEIGHT, _LINE_HEIGHT = 0.3, 0.18  # inches, of a cell and of text in the largest font


class Grid(NamedTuple):
    """What a display shows."""

    values: NDArray[Any]
    rows: Sequence[Any]
    columns: Sequence[Any]
    row_title: str
    column_title: str
    value_title: str
    limits: tuple[float, float]  # of the colours; they diverge from 0 if the first is negative
    values_format: str = ".2f"


class HeatmapDisplay(ABC):
    """A display that draws one `Grid`."""

    @abstractmethod
    def _grid(self) -> Grid: ...

    def plot(
        self,
        ax: Any = None,
        *,
        cmap: Any = None,
        colorbar: bool = True,
        include_values: bool = True,
        values_format: str | None = None,
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The default is a new figure, as large as its labels need.
        cmap : str or matplotlib Colormap, optional
            The default is ``"Blues"``, and ``"RdBu"`` for signed weights.
        colorbar : bool, default=True
        include_values : bool, default=True
            Write the values into the cells, if there is room. Those that round to 0 are left out.
        values_format : str, optional
            A format specification, such as ``".0%"``.

        Returns
        -------
        self
        """
        grid = self._grid()
        rows, columns = list(map(short_label, grid.rows)), list(map(short_label, grid.columns))
        if not grid.values.size or grid.values.shape != (len(rows), len(columns)):
            raise ValueError(
                f"The values have shape {grid.values.shape}, but the labels are for "
                f"{(len(rows), len(columns))}. Give a label for each row and column, at least one."
            )
        cells = _cells(grid, values_format) if include_values else {}
        cell_width = max(_ROW_HEIGHT, text_width(["0", *cells.values()]) + 0.06)
        if ax is None:
            ax = _new_axes(rows, columns, cell_width)
        self.ax_, self.figure_ = ax, ax.figure
        low, high = grid.limits
        self.im_ = ax.imshow(
            grid.values,
            cmap=("RdBu" if low < 0 else "Blues") if cmap is None else cmap,
            vmin=low,
            vmax=high if high > low else low + 1,
            aspect="auto",
            interpolation="nearest",
        )

        width, height = ax.bbox.size / ax.figure.dpi / (len(columns), len(rows))  # of a cell
        _label_axes(ax, rows, columns, width, height)
        ax.set(xlabel=grid.column_title, ylabel=grid.row_title)
        if colorbar:
            shrink = min(1, 4 / (height * len(rows)))
            ax.figure.colorbar(
                self.im_, ax=ax, label=grid.value_title, shrink=shrink, anchor=(0, 1)
            )

        font = 0.85 * min(font_size(width, cell_width), font_size(height, _LINE_HEIGHT))
        if font >= SMALLEST_FONT:
            for (row, column), text in cells.items():
                brightness = np.dot(self.im_.to_rgba(grid.values[row, column]), (0.3, 0.6, 0.1, 0))
                style = {"color": "black" if brightness > 0.5 else "white", "fontsize": font}
                ax.text(column, row, text, ha="center", va="center", in_layout=False, **style)
        return self


def _new_axes(rows: list[str], columns: list[str], cell_width: float) -> Any:
    pyplot = import_extra("matplotlib.pyplot", "plot")
    width = max(len(columns) * cell_width, 3) * 1.1 + text_width(rows) + 1.3
    height = max(len(rows) * _ROW_HEIGHT, 2) + text_width(columns) + 0.6
    return pyplot.subplots(figsize=np.minimum((width, height), MAX_SIDE), layout="constrained")[1]


def _label_axes(ax: Any, rows: list[str], columns: list[str], width: float, height: float) -> None:
    """Name the rows and columns, and draw lines between cells of the given size in inches."""
    row_font, column_font = font_size(height, _LINE_HEIGHT), font_size(width, _LINE_HEIGHT)
    rotation = 90 if text_width(columns) > 0.8 * width else 0  # capitals are wider than the mean
    ax.set_yticks(range(len(rows)), rows, fontsize=row_font, **AS_IT_IS)
    ax.set_xticks(range(len(columns)), columns, fontsize=column_font, rotation=rotation, **AS_IT_IS)
    # A tall grid is read from its top, so that is where the columns are named.
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.grid(False)
    ax.set_xticks(np.arange(len(columns) - 1) + 0.5, minor=True)
    ax.set_yticks(np.arange(len(rows) - 1) + 0.5, minor=True)
    ax.grid(which="minor", color="0.85", linewidth=0.5)
    ax.tick_params(which="both", length=0)


def _cells(grid: Grid, values_format: str | None) -> dict[tuple[int, ...], str]:
    """Return the text of each cell whose value does not show as 0."""
    spec = grid.values_format if values_format is None else values_format
    texts = ((cell, format(value, spec)) for cell, value in np.ndenumerate(grid.values))
    return {cell: text for cell, text in texts if text.lstrip("-") != format(0, spec)}
