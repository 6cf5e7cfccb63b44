"""CoNLL files: a token a line in columns, and a blank line after each sequence."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sklm._core.checks import check_integer
from sklm.io._files import PathLike, line_error, writing
from sklm.io._tagged import Tagged, writable_sequences
from sklm.io._text import read_text

_TOKEN_HEADERS = {"form", "token", "tokens", "word", "words", "text"}
_TAG_HEADERS = {"label", "labels", "ner", "pos", "tag", "tags", "upos"}
_NEW_DOCUMENT = "-DOCSTART-"
_SPACES = re.compile(" +")


def read_conll(
    path: PathLike,
    *,
    token_column: int | None = None,
    tag_column: int = -1,
    separator: str | None = None,
    encoding: str = "utf-8",
) -> Tagged:
    r"""Read tokens and tags from a file with one token a line.

    A line that is blank, or holds only separators, ends a sequence. Comments, ``-DOCSTART-``
    lines and a header such as ``token tag`` are skipped. A line that starts with ``#`` and has the
    file's columns is a token, such as a hashtag. Accents are composed (Unicode NFC).

    Parameters
    ----------
    path : str or path-like
        A name that ends in ``.gz``, ``.xz`` or ``.bz2`` is decompressed.
    token_column : int, optional
        The column of the tokens, from 0. The default is the first, unless that only numbers the
        tokens, in which case the columns must be named.
    tag_column : int, default=-1
        The column of the tags. Negative numbers count from the right.
    separator : str, optional
        The default is tabs if the file has any, and otherwise spaces. With any other character,
        such as ``","``, fields may be quoted as in a CSV file.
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
    tag_at = check_integer("tag_column", tag_column, -99)
    X, y, width = [], [], 0
    for filled, group in groupby(_rows(path, separator, encoding), lambda row: any(row[1])):
        tokens, tags = [], []
        for number, fields in group if filled else ():
            is_first, width = not width, width or len(fields)
            token, tag = _pick(fields, width, token_at, tag_at, path, number)
            if token != _NEW_DOCUMENT and not (is_first and _is_header(token, tag)):
                tokens.append(token)
                tags.append(tag)
        if tokens:
            X.append(tokens)
            y.append(tags)
    if token_column is None and width > 2 and X and all(map(_is_numbering, X)):
        raise ValueError(
            f"{path}: the first column numbers the tokens. Name the columns, such as "
            "token_column=1, tag_column=2, or use read_conllu for a CoNLL-U file."
        )
    return X, y


def _rows(path: PathLike, separator: str | None, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that is no comment."""
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1):
        raise ValueError(f"separator must be one character or None; got {separator!r}.")
    lines = list(read_text(path, encoding=encoding))
    data = [line for line in lines if line.strip() and not line.startswith("#")]
    if separator is None:
        separator = "\t" if any("\t" in line.strip() for line in data or lines) else " "
    width = len(_split(data[0], separator)) if data else 2
    for number, line in enumerate(lines, 1):
        try:
            fields = _split(line, separator)
        except csv.Error as error:
            raise line_error(path, number, f"{error}. Check the quotes and separator.") from error
        is_comment = fields[0] == "#" and fields[2:3] == ["="] if separator == " " else False
        if not (line.startswith("#") and (len(fields) != width or is_comment)):
            yield number, fields


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return _SPACES.split(line.strip(" \t"))
    if separator == "\t":
        fields = line.rstrip(" \t").split("\t")
    else:
        fields = next(csv.reader([line.rstrip(separator)], delimiter=separator, strict=True), [])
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


def _is_header(token: str, tag: str) -> bool:
    return token.lower() in _TOKEN_HEADERS and tag.lower() in _TAG_HEADERS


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
            if row == 0 and _is_header(*pairs[0]):
                file.write(f"{_NEW_DOCUMENT}\tO\n\n")  # only the first row can pass for a header
            file.writelines(f"{token}\t{tag}\n" for token, tag in pairs)
            file.write("\n")
