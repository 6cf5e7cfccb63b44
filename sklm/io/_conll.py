"""CoNLL files: a token a line in columns, and a blank line after each sequence."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sklm._core.checks import check_integer
from sklm.io._files import PathLike, line_error, writing
from sklm.io._tagged import Tagged, writable_sequences
from sklm.io._text import read_text

_TOKEN_HEADERS = {"form", "token", "tokens", "word", "words", "text"}
_TAG_HEADERS = {"chunk", "label", "labels", "ner", "ner_tags", "pos", "tag", "tags", "upos", "xpos"}
_SEQUENCE_HEADERS = {"sent_id", "sentence", "sentence #", "sentence id", "sentence_id"}
_NEW_DOCUMENT = "-DOCSTART-"
_SPACES = re.compile(" +")
_ALL_QUOTED = re.compile(r'".*"\t".*"')
_TITLE = re.compile("#+ ")

_Rows = list[tuple[int, list[str]]]


def read_conll(
    path: PathLike,
    *,
    token_column: int | None = None,
    tag_column: int | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
) -> Tagged:
    r"""Read tokens and tags from a file with one token a line.

    A line that is blank, or holds only separators, ends a sequence. Comments, ``-DOCSTART-``
    lines and a header such as ``token tag`` are skipped. A line that starts with ``#`` and has the
    file's columns is a token, such as a hashtag, unless it reads as a title: ``# Places`` before a
    sequence, where no token has the tag ``Places``. Accents are composed (Unicode NFC).

    If the header has a column such as ``sentence_id``, each new value in it starts a sequence,
    and blank lines do not.

    Parameters
    ----------
    path : str or path-like
        A name that ends in ``.gz``, ``.xz`` or ``.bz2`` is decompressed.
    token_column : int, optional
        The column of the tokens, from 0. The default is the one that a header calls ``token``,
        ``word`` or the like, or else the first, unless that only numbers the tokens.
    tag_column : int, optional
        The column of the tags. Negative numbers count from the right. The default is the last one
        that a header calls ``tag``, ``label`` or the like, or else the last.
    separator : str, optional
        The default is tabs if the file has any, and otherwise spaces. With any other character,
        such as ``","``, fields may be quoted as in a CSV file. A file without tabs that has a
        comma, a semicolon or a bar on every line is ambiguous, and needs this parameter.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : list of list of str
        The tokens and the tags of each sequence.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklm.io import read_conll
    >>> _ = Path("places.conll").write_text("in O\nOslo B-LOC\n\nhere O\n")
    >>> read_conll("places.conll")
    ([['in', 'Oslo'], ['here']], [['O', 'B-LOC'], ['O']])
    """
    token_at = 0 if token_column is None else check_integer("token_column", token_column, -99)
    tag_at = -1 if tag_column is None else check_integer("tag_column", tag_column, -99)
    X: list[list[str]] = []
    y: list[list[str]] = []
    width, sequence_at, sequence, is_open = 0, None, "", False
    for number, fields in _rows(path, separator, encoding):
        if not any(fields):
            is_open = is_open and sequence_at is not None
            continue
        if not width:
            width = len(fields)
            if _is_header(fields):
                if token_column is None and not _named(fields, _TOKEN_HEADERS):
                    problem = "no column is called 'token' or 'word'. Pass token_column."
                    raise line_error(path, number, problem)
                token_at = _named(fields, _TOKEN_HEADERS)[0] if token_column is None else token_at
                tag_at = _named(fields, _TAG_HEADERS)[-1] if tag_column is None else tag_at
                sequence_at = min(_named(fields, _SEQUENCE_HEADERS), default=None)
                continue
        token, tag = _pick(fields, width, token_at, tag_at, path, number)
        if sequence_at is not None and fields[sequence_at] not in ("", sequence):
            sequence, is_open = fields[sequence_at], False
        if token == _NEW_DOCUMENT:
            continue
        if not is_open:
            X.append([])
            y.append([])
            is_open = True
        X[-1].append(token)
        y[-1].append(tag)
    if token_column is None and width > 2 and X and all(map(_is_numbering, X)):
        raise ValueError(
            f"{path}: the first column numbers the tokens. Name the columns, such as "
            "token_column=1, tag_column=2, or use read_conllu for a CoNLL-U file."
        )
    return X, y


def _rows(path: PathLike, separator: str | None, encoding: str) -> _Rows:
    """Return the number and the fields of each line that is no comment."""
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1):
        raise ValueError(f"separator must be one character or None; got {separator!r}.")
    lines = list(read_text(path, encoding=encoding))
    data = [line for line in lines if line.strip() and not line.startswith("#")]
    if separator is None:
        separator = "\t" if any("\t" in line.strip() for line in data or lines) else " "
        if separator == " ":
            _refuse_other_separators(path, lines, data)
    # Between tabs a quote is a token like any other, unless every line is quoted.
    quoted = separator not in " \t" or (
        separator == "\t" and bool(data) and all(map(_ALL_QUOTED.fullmatch, data))
    )
    width = 2
    for line in data[:1]:
        with suppress(csv.Error):  # reported below, with its line
            width = len(_split(line, separator, quoted))
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            fields = _split(line, separator, quoted)
        except csv.Error as error:
            raise line_error(path, number, f"{error}. Check the quotes and separator.") from error
        is_comment = fields[0] == "#" and fields[2:3] == ["="] if separator == " " else False
        if not (line.startswith("#") and (len(fields) != width or is_comment)):
            rows.append((number, fields))
    return rows if separator == "\t" else _without_titles(path, lines, rows)


def _without_titles(path: PathLike, lines: list[str], rows: _Rows) -> _Rows:
    """Drop lines such as ``# Places``, which have as many fields as a token and its tag."""
    doubtful, is_open = set(), False
    for number, fields in rows:
        if is_open or not _TITLE.match(lines[number - 1]):
            is_open = any(fields)
        else:
            doubtful.add(number)
    if not doubtful:
        return rows
    tags = {fields[-1] for number, fields in rows if number not in doubtful} | {"#"}
    first = next(number for number, fields in rows if any(fields))
    kept = []
    for number, fields in rows:
        if number in doubtful and fields[-1] not in tags:
            line = lines[number - 1]
            if any(map(str.islower, line)):
                continue
            if number == first:
                raise line_error(
                    path,
                    number,
                    f"{line!r:.60} may be a title, or a token with a tag that no other has. Remove "
                    f"a title, or put the line '{_NEW_DOCUMENT} O' before a token.",
                )
        kept.append((number, fields))
    return kept


def _refuse_other_separators(path: PathLike, lines: list[str], data: list[str]) -> None:
    """Refuse to split at spaces where a line such as ``New York;LOC`` would be misread."""
    for mark in ";,|":
        filled = [line for line in data if line.strip(mark + " ")]
        if filled and all(mark in line[1:] for line in filled):
            raise line_error(
                path,
                lines.index(filled[0]) + 1,
                f"{filled[0]!r:.60} has {mark!r} in it, as every line does. Pass "
                f"separator={mark!r} if that separates the columns, or separator=' ' if spaces do.",
            )


def _split(line: str, separator: str, quoted: bool) -> list[str]:
    if separator == " ":
        return _SPACES.split(line.strip(" \t"))
    if quoted:
        fields = next(csv.reader([line.rstrip(separator)], delimiter=separator, strict=True), [])
    else:
        fields = line.rstrip(" \t").split("\t")
    return [field.strip(" ") for field in fields] or [""]


def _pick(
    fields: list[str], width: int, token_at: int, tag_at: int, path: PathLike, number: int
) -> tuple[str, str]:
    if len(fields) == 1:
        problem = (
            f"{fields[0]!r:.60} is one column, but a token and a tag are needed. Add the tag, "
            "start the line with '#' if it is a title, or pass the file's separator."
        )
    elif len(fields) != width:
        problem = (
            f"there are {len(fields)} columns, but the first line has {width}. Give every token "
            "the same columns, and start a title with '#'."
        )
    elif not (-width <= token_at < width and -width <= tag_at < width):
        problem = f"there are only {width} columns. Check token_column and tag_column."
    elif not (fields[token_at] and fields[tag_at]):
        problem = "the token or its tag is empty. Fill it in, or remove the line."
    else:
        return fields[token_at], fields[tag_at]
    raise line_error(path, number, problem)


def _named(fields: Sequence[str], names: set[str]) -> list[int]:
    return [column for column, field in enumerate(fields) if field.lower() in names]


def _is_header(fields: Sequence[str]) -> bool:
    # "sentence" and "label" could as well be a token and its tag.
    names = _TOKEN_HEADERS | (_SEQUENCE_HEADERS - {"sentence"})
    return bool(_named(fields, names) and _named(fields, _TAG_HEADERS))


def _is_numbering(tokens: list[str]) -> bool:
    return tokens[0] in ("0", "1", "1-2", "1-3") and all(token[0].isdigit() for token in tokens)


def write_conll(path: PathLike, X: Any, y: Any) -> None:
    """Write tokens and tags in two columns separated by a tab.

    What could not be read back the same, such as a token that holds a line break, is refused,
    and an existing file is then left as it was.

    Parameters
    ----------
    path : str or path-like
        A name that ends in ``.gz``, ``.xz`` or ``.bz2`` is compressed.
    X : iterable of sequences
        Strings are split at whitespace.
    y : iterable of lists of tags

    Examples
    --------
    >>> from sklm.io import read_conll, write_conll
    >>> write_conll("places.conll.gz", ["in Oslo"], [["O", "B-LOC"]])
    >>> read_conll("places.conll.gz")
    ([['in', 'Oslo']], [['O', 'B-LOC']])
    """
    with writing(path) as file:
        for row, pairs in enumerate(writable_sequences(X, y)):
            if any(token == _NEW_DOCUMENT for token, _ in pairs):
                raise ValueError(
                    f"Row {row} of X has {_NEW_DOCUMENT}, which readers skip. Drop it."
                )
            if row == 0 and (_is_header(pairs[0]) or any(tag[-1] == '"' for _, tag in pairs)):
                # A plain first line keeps readers from seeing a header, or a quoted file.
                file.write(f"{_NEW_DOCUMENT}\tO\n\n")
            file.writelines(f"{token}\t{tag}\n" for token, tag in pairs)
            file.write("\n")
