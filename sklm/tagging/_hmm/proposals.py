"""The patterns that bootstrapping proposes, and the table in which a person decides on them."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex, overload

from sklm._core.extras import import_extra
from sklm._core.storage import public
from sklm.io._files import File, line_error, name_of, read_lines, writing
from sklm.tagging._hmm.lists import Pattern
from sklm.text._batches import as_list, context_value, find_column, is_frame
from sklm.text._tags import Tag, TagSet

_COLUMNS = ("pattern", "count", "confidence", "examples", "decision", "correction")
_READ = ("pattern", "decision", "correction")
_SEPARATORS = ",;\t|"

_ACCEPT = ("accept", "accepted", "yes", "y", "true", "1")
_REJECT = ("reject", "rejected", "no", "n", "false", "0")
_CORRECT = ("correct", "corrected")

# What a spreadsheet would take for a formula. An apostrophe before it keeps it text, and one that
# has apostrophes already gets another, so that taking one off always restores the cell. The
# command, which imports nothing private, has the same rule; a test keeps the two alike.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')  # a tag in a cell, quoted or bare


@public("sklm.tagging")
@dataclass(frozen=True)
class Proposal:
    """A pattern of tags that :meth:`sklm.HMMTagger.bootstrap` found.

    Attributes
    ----------
    pattern : tuple of tags
    count : int
        The number of sequences that were tagged this way.
    confidence : float
        The mean probability of the pattern in those sequences.
    examples : tuple of str
        The most confident of them, with their tokens joined by spaces.

    Examples
    --------
    >>> from sklm import HMMTagger
    >>> tagger = HMMTagger(lexicons={"color": ["red"], "item": ["mug"]}, patterns=["item"]).fit()
    >>> best = tagger.bootstrap(["red mug", "mug", "red mug"])[0]
    >>> best.pattern, best.count, best.examples
    (('color', 'item'), 2, ('red mug',))
    """

    pattern: Pattern
    count: int
    confidence: float
    examples: tuple[str, ...]


@public("sklm.tagging")
class Proposals(list[Proposal]):
    """A list of :class:`~sklm.tagging.Proposal` that can be laid out as a table for review.

    The table has the columns ``pattern``, ``count``, ``confidence`` and ``examples``, and two
    empty ones, ``decision`` and ``correction``, for :meth:`sklm.HMMTagger.curate`. A slice is
    again a ``Proposals``.

    Examples
    --------
    >>> from sklm.tagging import Proposal, Proposals
    >>> proposals = Proposals([Proposal(("color", "item"), 2, 0.9, ("red mug", "blue hat"))])
    >>> proposals.to_frame().loc[0].tolist()[::3]
    ['color item', 'red mug | blue hat']
    """

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> Proposal: ...
    @overload
    def __getitem__(self, index: slice, /) -> "Proposals": ...
    def __getitem__(self, index: Any, /) -> Any:
        found = super().__getitem__(index)
        return Proposals(found) if isinstance(index, slice) else found

    def to_frame(self) -> Any:
        """Return the table as a pandas DataFrame.

        Returns
        -------
        DataFrame
        """
        return import_extra("pandas", "pandas").DataFrame(self._rows(), columns=_COLUMNS)

    def to_csv(self, path: File) -> None:
        """Write the table as a CSV file for a spreadsheet.

        A cell that begins with ``=``, ``+``, ``-`` or ``@`` gets an apostrophe in front, so that
        it is not run as a formula. :meth:`sklm.HMMTagger.curate` takes that off again.

        Parameters
        ----------
        path : str, path or open file
        """
        with writing(path) as file:
            file.write("\ufeff")  # without it, Excel does not read the file as UTF-8
            # Quotes keep a cell whole in a spreadsheet that also splits at semicolons or tabs.
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(_COLUMNS)
            for pattern, count, confidence, examples, *empty in self._rows():
                numbers = (count, round(confidence, 4))
                writer.writerow([_as_text(pattern), *numbers, _as_text(examples), *empty])

    def _rows(self) -> list[tuple[Any, ...]]:
        return [
            (_spell(each.pattern), each.count, each.confidence, " | ".join(each.examples), "", "")
            for each in self
        ]


def read_decisions(table: Any, tags: TagSet, encoding: str, errors: str) -> dict[Pattern, bool]:
    """Return whether each pattern on which a reviewed table decides is accepted."""
    names = TagNameParser(tags)
    decided: dict[Pattern, tuple[bool, str]] = {}
    corrections = []
    for where, (pattern, decision, correction) in _table_rows(table, encoding, errors):
        verdict, correction = (context_value(decision) or "").casefold(), _blank_to_none(correction)
        if verdict and verdict not in _ACCEPT + _REJECT + _CORRECT:
            raise ValueError(
                f"{where}: the decision is {decision!r:.60}. Write accept, reject or correct, or "
                "leave the cell empty."
            )
        if verdict in _CORRECT and correction is None:
            raise ValueError(
                f"{where}: the decision is {decision!r}, but the column 'correction' is empty. "
                "Write the right tags there, or accept the pattern."
            )
        if not verdict and correction is None:
            continue
        proposed = names.parse(pattern, where)
        if correction is not None:
            corrections.append(names.parse(correction, where))
        accepted = verdict in _ACCEPT if correction is None else corrections[-1] == proposed
        if (earlier := decided.setdefault(proposed, (accepted, where)))[0] != accepted:
            raise ValueError(
                f"{where}: the pattern {_spell(proposed)!r:.60} has the opposite decision before "
                f"({earlier[1]}). Keep one of the two rows."
            )
    # A row may be rejected for its examples, and its pattern still be right for another row's.
    return {p: accepted for p, (accepted, _) in decided.items()} | dict.fromkeys(corrections, True)


class TagNameParser:
    """Finds tags by their spelling, in any letter case if that is unambiguous."""

    def __init__(self, tags: TagSet) -> None:
        self.tags = tags.tags
        self.exact: dict[str, list[Tag]] = {}
        self.folded: dict[str, list[Tag]] = {}
        for tag in tags.tags:
            name = unicodedata.normalize("NFC", str(tag))
            self.exact.setdefault(name, []).append(tag)
            self.folded.setdefault(name.casefold(), []).append(tag)

    def parse(self, cell: Any, where: str) -> Pattern:
        """Return the tags in a cell, which may also be a list."""
        if (words := as_list(cell)) is None:
            text = context_value(cell) or ""
            if text.startswith("'") and _FORMULA.match(text) and text.split()[0] not in self.exact:
                text = text[1:]
            words = [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(text)]
        if not words:
            raise ValueError(f"{where}: there is a decision but no pattern. Restore the pattern.")
        return tuple(self._find(unicodedata.normalize("NFC", str(word)), where) for word in words)

    def _find(self, name: str, where: str) -> Tag:
        found = self.exact.get(name) or self.folded.get(name.casefold(), [])
        if len(found) != 1:
            problem = f"could be any of {found}" if found else "is not a tag of the model"
            raise ValueError(
                f"{where}: {name!r:.60} {problem}. Write tags out of {self.tags!r:.200} with "
                "spaces between them; a new tag needs a list in lexicons first."
            )
        return found[0]


def _spell(pattern: Iterable[Tag]) -> str:
    """Join tags by spaces, with quotes round any that could not be told apart otherwise."""
    return " ".join(
        name if re.fullmatch(r'[^\s"]+', name) else '"' + name.replace('"', '""') + '"'
        for name in map(str, pattern)
    )


def _as_text(cell: str) -> str:
    cell = cell.encode(errors="replace").decode()  # UTF-8 cannot hold a lone surrogate
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _blank_to_none(cell: Any) -> Any:
    return context_value(cell) if (items := as_list(cell)) is None else items or None


def _table_rows(table: Any, encoding: str, errors: str) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Yield where each row is, and its pattern, decision and correction."""
    if isinstance(table, str | os.PathLike) or hasattr(table, "readline"):
        yield from _file_rows(table, encoding, errors)
        return
    if not is_frame(table):
        raise ValueError(
            f"table must be a DataFrame or the path of a CSV file; got {table!r:.60}. To decide "
            "without a table, use accept= and reject=."
        )
    if "pattern" in getattr(getattr(table, "index", None), "names", ()):
        table = table.reset_index(drop="pattern" in table.columns)
    patterns, *others = (find_column(table, name) for name in _READ)
    if patterns is None or others == [None, None]:
        raise ValueError(
            "The table must have the columns 'pattern' and 'decision' or 'correction', but has "
            f"{list(table.columns)!r:.200}. Restore their names."
        )
    columns = (column or [None] * len(patterns) for column in others)
    for number, row in enumerate(zip(patterns, *columns, strict=True)):
        yield f"Row {number} of the table", row


def _file_rows(path: File, encoding: str, errors: str) -> Iterator[tuple[str, tuple[Any, ...]]]:
    lines = list(read_lines(path, encoding, errors=errors))
    skipped, separator = _find_header(path, lines)
    text = io.StringIO("\n".join(lines[skipped:]))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        header = [cell.strip().casefold() for cell in next(reader)]
        for name in _READ:
            if header.count(name) > 1:
                raise line_error(path, number, f"two columns are named {name!r}. Keep one.")
        while not header[-1]:
            header.pop()
        number = skipped + reader.line_num + 1
        for cells in reader:
            if len(cells) > len(header) and any(map(str.strip, cells[len(header) :])):
                raise csv.Error(f"it has text to the right of the {len(header)} named columns")
            row = dict(zip(header, cells, strict=False))
            # HMMTables that were pasted together repeat the header.
            if [cell.strip().casefold() for cell in cells[: len(header)]] != header:
                yield f"{name_of(path)}, line {number}", tuple(map(row.get, _READ))
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise line_error(
            path, number, f"cannot read the row ({error}). Check its quotes and separators."
        ) from error


def _find_header(path: File, lines: list[str]) -> tuple[int, str]:
    """Return how many lines come before the header, and the separator that it uses."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if _is_header(line.split(separator)):
                return number, separator
    raise ValueError(
        f"{name_of(path)} has no header with the columns 'pattern' and 'decision' or "
        "'correction'. Keep the header that to_csv wrote, and save the table as CSV."
    )


def _is_header(cells: list[str]) -> bool:
    names = {cell.strip().strip('"').strip().casefold() for cell in cells}
    return "pattern" in names and not names.isdisjoint(_READ[1:])
