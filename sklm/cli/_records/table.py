"""CSV files as spreadsheets save them, with the text in one column."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, groupby, islice
from typing import Any

import click

from sklm.cli._messages import warn
from sklm.cli._records.batch import Batch
from sklm.cli._records.cells import as_text, is_formula, quoted
from sklm.cli._records.columns import Column
from sklm.cli._records.format import Format, free_name, joined
from sklm.cli._records.lines import DAMAGED, Block, LineFile

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\udc81"  # in a file of one column, where a comma need not be quoted
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?', re.IGNORECASE)  # for Excel
_MAX_TITLE_LINES = 20
_MAX_CELL_LENGTH = 10_000_000
_LONG_CELL = (
    f"a cell is longer than the limit of {_MAX_CELL_LENGTH:,} characters. Check that its quotation "
    "mark is closed."
)
_BAD_QUOTES = (
    "a quotation mark or a carriage return is out of place. Put the cell in quotation marks and "
    "double those in it, or pass --no-quotes if no cell is quoted."
)


@dataclass(frozen=True)
class _Header:
    """The first row of a file, and what it tells."""

    cells: list[str]
    separator: str
    column: int  # of the texts
    record: str = ""
    number: int = 0  # of its first line


class Table(Format):
    """Rows that get their results as further columns.

    The header is the first row that names the wanted column. Of the usual separators, the one that
    cuts it into the most cells is the file's. With several columns, a blank line is no record.
    """

    def __init__(
        self, column: str | None, subject: str, separator: str | None, header: bool, quotes: bool
    ) -> None:
        self._column, self._separator, self._has_header = column, separator, header
        self._names = [column] if column else list(dict.fromkeys([subject, "text"]))
        self._quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        self._header = _Header([], ",", 0)
        self._byte_order_mark = ""
        csv.field_size_limit(_MAX_CELL_LENGTH)

    def read(self, file: LineFile) -> Iterator[Batch]:
        blocks = iter(file)
        if (rest := self._read_header(file, blocks)) is None:
            return
        batch, rest = self._batch(file.name, rest)
        yield batch
        n_waiting = 0  # characters that were added to an open cell without reading it again
        for block in blocks:
            if rest.lines:
                n_waiting += len(text := "\n".join(block.lines))
                rest.lines += block.lines
                if '"' not in text and n_waiting < _MAX_CELL_LENGTH and not block.faults:
                    continue
                block = replace(rest, faults=block.faults)
            (batch, rest), n_waiting = self._batch(file.name, block), 0
            yield batch
        yield self._batch(file.name, rest, is_last=True)[0]

    def head(self, names: Sequence[str]) -> str:
        if not self._has_header:
            return self._byte_order_mark
        header, separator = self._header, self._written_separator
        record = header.record.removesuffix("\r")
        if names and header.separator == _NO_SEPARATOR:
            record = quoted(header.cells[0], separator)
        added = header_cells(names, header.cells, separator)
        return self._byte_order_mark + separator.join([record, *added]) + self._line_end

    def extended(self, batch: Batch, names: Sequence[str], columns: Sequence[Column]) -> str:
        separator, width = self._written_separator, len(self._header.cells)
        if self._header.separator == _NO_SEPARATOR:
            starts = [quoted(text, separator) for text in batch.texts]
        else:
            starts = [record.removesuffix("\r") for record in batch.records]
            for row, cells in enumerate(batch.fields):
                if len(cells) < width:
                    starts[row] += separator * (width - len(cells))
                elif len(cells) > width:
                    starts[row] = starts[row][: self._cell_span(starts[row], width - 1)[1]]
        added = (column.as_cells(separator) for column in columns)
        return joined(map(separator.join, zip(starts, *added, strict=True)), self._line_end)

    def replaced(self, batch: Batch, row: int, text: str) -> str:
        record = batch.records[row]
        start, end = self._cell_span(record.removesuffix("\r"), self._header.column)
        cell = text if is_formula(batch.texts[row]) else as_text(text)
        if self._quoting != csv.QUOTE_NONE and (
            record[start] == '"'
            or re.search(rf'^"|[\r\n{re.escape(self._header.separator)}]', cell)
        ):
            cell = '"' + cell.replace('"', '""') + '"'
        return record[:start] + cell + record[end:]

    def values(self, batch: Batch, name: str) -> list[object] | None:
        if not self._has_header or not (found := _find(name, self._header.cells)):
            return None
        return [cells[found[0]] if found[0] < len(cells) else None for cells in batch.fields]

    @property
    def _written_separator(self) -> str:
        return self._header.separator.replace(_NO_SEPARATOR, ",")

    @property
    def _line_end(self) -> str:
        return "\r\n" if self._header.record.endswith("\r") else "\n"

    def _reader(self, lines: Any, separator: str) -> Any:
        return csv.reader(
            lines,
            delimiter=separator,
            quoting=self._quoting,
            skipinitialspace=separator != " ",
            strict=True,
        )

    def _cell_span(self, record: str, column: int) -> tuple[int, int]:
        """Return where a cell starts and ends in a valid record."""
        separator = re.escape(self._header.separator)
        cell = f"[^{separator}]*"
        if self._quoting != csv.QUOTE_NONE:
            cell = f'(?>"(?:[^"]|"")*+"|{cell})'
        space = "" if self._header.separator == " " else " *+"
        match = re.match(f"(?:{space}{cell}{separator}){{{column}}}{space}({cell})", record)
        return match.span(1)  # type: ignore[union-attr]

    def _batch(self, name: str, block: Block, is_last: bool = False) -> tuple[Batch, Block]:
        """Return the whole records of a block, and the lines of one that is not whole yet."""
        header, width = self._header, len(self._header.cells)
        try:
            rows = list(self._reader(block.lines, header.separator))
        except csv.Error:
            rows = []
        if len(rows) == len(block.lines) and {*map(len, rows)} <= {width}:  # as nearly always
            texts = [cells[header.column] for cells in rows]
            batch = Batch(name, block.numbers, block.lines, texts, rows, block.faults)
            return batch, Block([], block.numbers.stop)
        numbers, records, texts, rows, faults = [], [], [], [], {}
        start, ended = 0, [line + "\n" for line in block.lines]
        while start < len(ended):
            number = block.first + start
            reader = self._reader(
                map(ended.__getitem__, range(start, len(ended))), header.separator
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                if "end of data" in str(error) and not is_last:
                    break
                faults[number] = _LONG_CELL if "limit" in str(error) else _BAD_QUOTES
                start += 1
                continue
            record = "\n".join(block.lines[start : start + reader.line_num])
            start += reader.line_num
            if any(map(str.strip, cells[width:])):
                faults[number] = (
                    f"it has {len(cells)} cells, but there are {width} columns. Put quotation "
                    f"marks around a cell that has {header.separator!r} in it."
                )
            elif width == 1 or record.strip(" \r"):
                numbers.append(number)
                records.append(record)
                texts.append(cells[header.column] if header.column < len(cells) else "")
                rows.append(cells)
        batch = Batch(name, numbers, records, texts, rows, faults | block.faults)
        return batch, Block(block.lines[start:], block.first + start)

    def _read_header(self, file: LineFile, blocks: Iterator[Block]) -> Block | None:
        """Read a file's header, and return the lines after it; None if the file is blank."""
        lines, faults, header = list[str](), dict[int, str](), None
        for block in blocks:
            lines += block.lines
            faults |= block.faults
            if (header := self._find_header(lines)) or len(lines) > _MAX_TITLE_LINES:
                break
        if faults and (header is None or DAMAGED in header.record):
            raise click.ClickException(f"{file.name}, line {min(faults)}: {faults[min(faults)]}")
        if header is None:
            if not any(map(str.strip, lines)):
                return None
            raise self._no_column(file.name, lines)
        self._adopt(header, file)
        start = header.number - 1
        if any(
            line.strip(_SEPARATORS + ' \r"')
            for line in lines[:start]
            if not _SEPARATOR_LINE.fullmatch(line)
        ):
            warn(
                f"{file.name} has its header in line {header.number}. The lines above are left out."
            )
        start += self._has_header * (header.record.count("\n") + 1)
        return Block(lines[start:], start + 1, {n: faults[n] for n in faults if n > start})

    def _adopt(self, header: _Header, file: LineFile) -> None:
        where, first = f"{file.name}, line {header.number}", self._header
        name = header.cells[header.column]
        if self._has_header and not self._is_numbered and header.cells.count(name) > 1:
            raise click.ClickException(
                f"{where}: several columns are called {name!r}. Pass --column with a number."
            )
        if not first.cells:
            self._header = header
            # Excel needs the mark to read the output as UTF-8.
            if file.has_byte_order_mark or file.encoding not in ("utf-8", "ascii"):
                self._byte_order_mark = "\ufeff"
        elif self._layout(header) != self._layout(first):
            raise click.ClickException(
                f"{where}: the columns or their separator are not those of the first file. Run "
                "the command on each file alone."
            )

    def _layout(self, header: _Header) -> object:
        names = list(map(_key, header.cells)) if self._has_header else len(header.cells)
        return header.separator, names

    @property
    def _is_numbered(self) -> bool:
        return bool(self._column and re.fullmatch("[0-9]{1,6}", self._column))

    def _rows(self, lines: list[str]) -> Iterator[_Header]:
        """Yield the first rows that are not blank, each cut by the separator that suits it best."""
        separators, start = self._separator or _SEPARATORS, 0
        if not self._separator and lines and (match := _SEPARATOR_LINE.fullmatch(lines[0])):
            separators, start = match[1], 1
        for number in range(start, min(len(lines), _MAX_TITLE_LINES)):
            readings = []
            for separator in separators:
                reader = self._reader(
                    (line + "\n" for line in islice(lines, number, None)), separator
                )
                try:
                    cells = next(reader)
                except csv.Error:
                    continue
                record = "\n".join(lines[number : number + reader.line_num])
                alone = len(cells) == 1 and len(separators) > 1
                readings.append(
                    _Header(cells, _NO_SEPARATOR if alone else separator, 0, record, number + 1)
                )
            # A tab is seldom part of a cell, however many commas there are.
            readings.sort(key=lambda row: (row.separator != "\t", -len(row.cells)))
            yield from (row for row in readings if any(map(str.strip, row.cells)))

    def _find_header(self, lines: list[str]) -> _Header | None:
        rows = list(self._rows(lines))
        if self._has_header and self._is_numbered and int(self._column or 0) > 1:
            rows = _below_titles(rows)
        if self._has_header:
            named = [
                replace(row, column=found[0])
                for row in rows
                for name in self._names
                if (found := _find(name, row.cells))
            ]
            if named and not (self._is_numbered and named[0].number > rows[0].number):
                return next((row for row in named if len(row.cells) > 1), named[0])
        if rows and self._is_numbered and 1 <= int(self._column or 0) <= len(rows[0].cells):
            return replace(rows[0], column=int(self._column or 0) - 1)
        return None

    def _no_column(self, name: str, lines: list[str]) -> click.ClickException:
        rows = list(self._rows(lines))
        if not rows:
            return click.ClickException(f"{name}, line 1: {_BAD_QUOTES}")
        row = _below_titles(rows)[0]
        if self._has_header:
            choice = f"one of these, or its number: {', '.join(row.cells):.200}"
        else:
            choice = f"a number from 1 to {len(row.cells)}"
        return click.ClickException(
            f"{name}, line {row.number}: there is no column {self._names[0]!r}. Pass --column with "
            f"{choice}. For plain text, pass --format lines."
        )


def _below_titles(rows: list[_Header]) -> list[_Header]:
    """Drop the titles above a table: lines in which only the first cell is filled."""
    readings = (list(own) for _, own in groupby(rows, lambda row: row.number))
    kept = dropwhile(lambda own: not any(map(str.strip, own[0].cells[1:])), readings)
    return list(chain.from_iterable(kept)) or rows


def header_cells(names: Sequence[str], taken: Sequence[str], separator: str) -> list[str]:
    """Return the cells that name further columns, none of them like one that is ``taken``."""
    keys, cells = set(map(_key, taken)), []
    for name in names:
        suffix = free_name(key := _key(name), keys)[len(key) :]
        if suffix:
            warn(f"The input has a column {name}, so the result is in {name}{suffix}.")
        keys.add(key + suffix)
        cells.append(quoted(as_text(name + suffix), separator))
    return cells


def _key(name: str) -> str:
    """Return a column's name without what people type in different ways."""
    return " ".join(
        unicodedata.normalize("NFC", name).casefold().replace("_", " ").split()
    ).replace(" ", "_")


def _find(name: str, cells: list[str]) -> list[int]:
    """Return the columns that have exactly this name, or else nearly."""
    exact = [column for column, cell in enumerate(cells) if cell == name]
    return exact or [column for column, cell in enumerate(cells) if _key(cell) == _key(name)]
