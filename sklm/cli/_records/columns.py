"""One kind of result for each record of a batch, as each format writes it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice
from json.encoder import encode_basestring
from typing import Any

from sklm.cli._records.cells import quoted, text_cells, text_rows

_BREAK = re.compile(r"[\t\r\n]")
_PLACES = 4

to_json = json.JSONEncoder(ensure_ascii=False).encode


class Column(ABC):
    """A result for each record."""

    def __init__(self, values: Any) -> None:
        self.values = values

    @abstractmethod
    def as_json(self) -> Sequence[str]:
        """Return each value in JSON."""

    def as_plain(self) -> Sequence[str]:
        """Return each value for a line with tabs between its results."""
        return self.as_json()

    def as_cells(self, separator: str) -> Sequence[str]:
        """Return each value as a cell of a CSV file."""
        return [quoted(value, separator) for value in self.as_json()]


class Texts(Column):
    """A list of strings, in which None is no value."""

    def as_json(self) -> list[str]:
        return ["null" if text is None else encode_basestring(text) for text in self.values]

    def as_plain(self) -> list[str]:
        return on_one_line([text or "" for text in self.values])

    def as_cells(self, separator: str) -> list[str]:
        return text_cells(list(self.values), separator)


class TextRows(Column):
    """An array with several strings for each record, most of them None. Each makes a cell."""

    def as_json(self) -> list[str]:
        return list(map(to_json, self.values.tolist()))

    def as_cells(self, separator: str) -> list[str]:
        return text_rows(self.values, separator)


class Numbers(Column):
    """An array of numbers, which are written with seven digits."""

    def as_plain(self) -> list[str]:
        return ("%.7g " * len(self.values) % tuple(self.values.tolist())).split()

    def as_json(self) -> list[str]:
        return [text if text[-1].isdigit() else "null" for text in self.as_plain()]

    def as_cells(self, separator: str) -> list[str]:
        return [text if text != "-inf" else "'-inf" for text in self.as_plain()]


class Probabilities(Column):
    """An array of numbers from 0 to 1, which are written with four decimals."""

    def as_json(self) -> list[str]:
        return _decimals()[(self.values * 10**_PLACES).round().astype(int)].tolist()

    def as_cells(self, separator: str) -> list[str]:
        return self.as_json()


class Objects(Column):
    """For each record a list of named tuples, such as spans."""

    def as_json(self) -> list[str]:
        if not (items := list(chain.from_iterable(self.values))):
            return ["[]"] * len(self.values)
        names = items[0]._fields
        template = "{" + ", ".join(f'"{name}": %s' for name in names) + "}"
        fields = map(_field_as_json, names, zip(*items, strict=True))
        objects = map(template.__mod__, zip(*fields, strict=True))
        return [f"[{', '.join(islice(objects, len(row)))}]" for row in self.values]


class Rankings(Column):
    """For each record a list of ``(text, score)`` pairs. A plain line has them between tabs."""

    def __init__(self, values: Any, score: str) -> None:
        self.values, self._score = values, score

    def as_json(self) -> list[str]:
        return [
            to_json([{"text": text, self._score: float(f"{score:.4g}")} for text, score in row])
            for row in self.values
        ]

    def as_plain(self) -> list[str]:
        return [
            "\t".join(f"{_BREAK.sub(' ', text)}\t{score:.4g}" for text, score in row)
            for row in self.values
        ]


def on_one_line(texts: list[str]) -> list[str]:
    """Replace tabs and line breaks by spaces."""
    joined = "".join(texts)
    is_clean = "\t" not in joined and "\n" not in joined and "\r" not in joined
    return texts if is_clean else [_BREAK.sub(" ", text) for text in texts]


@cache
def _decimals() -> Any:
    """Return all the texts of `Probabilities`. Looking one up is ten times as fast as making it."""
    import numpy as np

    return np.array([f"{n / 10**_PLACES:.{_PLACES}f}" for n in range(10**_PLACES + 1)], object)


def _field_as_json(name: str, values: tuple[Any, ...]) -> Iterable[Any]:
    """Return the values of one field of `Objects`: confidences, strings or whole numbers."""
    import numpy as np

    if name == "confidence":
        return Probabilities(np.array(values)).as_json()
    return map(encode_basestring, values) if isinstance(values[0], str) else values
