"""Check any ``y`` of tag sequences against its tokens, and turn it into ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Ids, Mask, Offsets, Ragged, object_array
from sklm._core.checks import warn
from sklm._core.storage import require
from sklm.text._batches import BATCH_SIZE, as_list
from sklm.text._tag_lists import tag_lists

MAX_TAGS = 4096

FREE = -1  # the id of None: the tag is not given
UNSEEN = -2  # the id of a tag that is not in the tag set

Tag = str | int


class TagSet:
    """Distinct tags in sorted order, integers before strings."""

    def __init__(self, tags: Iterable[Any]) -> None:
        plain = {str.__str__(tag) if isinstance(tag, str) else int(tag) for tag in tags}
        if len(plain) > MAX_TAGS:
            raise ValueError(
                f"y has {len(plain):,} different tags, and the limit is {MAX_TAGS:,}. "
                "Check that X and y are not swapped, or merge rare tags."
            )
        self.tags: list[Tag] = sorted(plain, key=lambda tag: (isinstance(tag, str), tag))
        self.objects = object_array(self.tags)
        self._ids: dict[Tag | None, int] = {tag: index for index, tag in enumerate(self.tags)}
        self._ids[None] = FREE

    @classmethod
    def from_state(cls, tags: Any) -> "TagSet":
        """Check a stored list of tags and rebuild the set."""
        tag_set = cls(tags)
        require(tags and tag_set.tags == tags, "the tags are not distinct and sorted")
        return tag_set

    def __len__(self) -> int:
        return len(self.tags)

    def classes(self) -> NDArray[Any]:
        """Return the tags for ``classes_``: an array of integers if that is what they all are."""
        if all(isinstance(tag, int) and abs(tag) < 2**63 for tag in self.tags):
            return self.objects.astype(np.int64)
        return self.objects.copy()

    def encode(self, tags: Sequence[Any]) -> Ids:
        """Return the id of each tag, `FREE` for None and `UNSEEN` for an unknown one."""
        return np.fromiter(map(self._ids.get, tags, repeat(UNSEEN)), np.int32, len(tags))

    def decode(self, paths: Ragged) -> list[list[Tag]]:
        """Return a list of tags for each row of ids."""
        return tag_lists(self.tags, np.ascontiguousarray(paths.values, np.int32), paths.offsets)


def warn_of_placeholders(tags: Iterable[Tag]) -> None:
    """Warn of a tag that stands for none: a blank cell, or the id that PyTorch's losses ignore."""
    for tag in tags:
        if tag == -100 or (isinstance(tag, str) and not tag.strip()):
            warn(
                f"The tag {tag!r} is learnt as a class of its own. If it marks tokens whose tag is "
                "not known, replace it by None, which CRFTagger and HMMTagger accept. If it marks "
                "tokens outside all spans, replace it by 'O'."
            )


def tag_rows(y: Any, n_sequences: int | None, name: str = "y") -> list[list[Any]]:
    """Return ``y`` as a list of lists, one for each sequence."""
    expected = f"{name} must hold one list of tags for each sequence, such as [['D', 'N'], ['V']]"
    if (rows := as_list(y)) is None:
        raise ValueError(f"{expected}; got {y!r:.60}.")
    for number, row in enumerate(rows):
        if type(row) is not list:
            rows[number] = as_list(row)
            if rows[number] is None:
                raise ValueError(f"{expected}, but its row {number} is {row!r:.60}.")
    if n_sequences is not None and len(rows) != n_sequences:
        raise ValueError(
            f"X has {n_sequences} sequences but {name} has {len(rows)}. "
            "Give one list of tags for each sequence."
        )
    return rows


def _check_lengths(rows: list[list[Any]], offsets: Offsets, name: str, first: int) -> None:
    n_tags, n_tokens = np.fromiter(map(len, rows), np.int64, len(rows)), np.diff(offsets)
    for row in np.flatnonzero(n_tags != n_tokens)[:1]:
        raise ValueError(
            f"Sequence {first + row} has {n_tokens[row]} tokens in X but {n_tags[row]} tags in "
            f"{name}. Give one tag for each token; a string in X is split by the tokenizer."
        )


def number_tags(rows: list[list[Any]], offsets: Offsets) -> tuple[list[Tag | None], Ids]:
    """Check ``y`` as `flatten_tags` does. Return its distinct tags, and which each token has."""
    _check_lengths(rows, offsets, "y", 0)
    seen: dict[Any, int] = defaultdict(count().__next__)
    found, numbers = (
        map(seen.__getitem__, chain.from_iterable(rows)),
        np.empty(offsets[-1], np.int32),
    )
    try:
        for start in range(0, len(numbers), BATCH_SIZE):  # each holds the GIL, and delays Ctrl-C
            own = numbers[start : start + BATCH_SIZE]
            own[:] = np.fromiter(found, np.int32, len(own))
    except TypeError:  # a tag has no hash
        flatten_tags(rows, offsets, optional=True)
        raise
    if not all(isinstance(tag, str | None) for tag in seen):  # True and 1.0 can hide behind 1
        flatten_tags(rows, offsets, optional=True)
    return list(seen), numbers


def flatten_tags(
    rows: list[list[Any]],
    offsets: Offsets,
    name: str = "y",
    first: int = 0,
    *,
    optional: bool = False,
) -> list[Any]:
    """Check that each token has a tag (or None, if ``optional``), and return them in one list."""
    _check_lengths(rows, offsets, name, first)
    tags = list(chain.from_iterable(rows))
    bad = {
        tag_type
        for tag_type in set(map(type, tags))
        if not (issubclass(tag_type, str | Integral) or (optional and tag_type is type(None)))
        or tag_type is bool
    }
    if bad:
        position = next(i for i, tag in enumerate(tags) if type(tag) in bad)
        row = offsets.searchsorted(position, "right") - 1
        raise ValueError(
            f"Row {first + row} of {name} has the tag {tags[position]!r:.60} at position "
            f"{position - offsets[row]}. Give a string or an integer."
        )
    return tags


def optional_rows(y: Any, n_sequences: int, name: str) -> tuple[list[list[Any]], Mask]:
    """Return the rows of tags, and which of them were given as None and are empty for now."""
    given = as_list(y)
    filled = y if given is None else [[] if row is None else row for row in given]
    rows = tag_rows(filled, n_sequences, name)
    return rows, np.array([row is None for row in given or ()], bool)


def fill_absent(rows: list[list[Any]], absent: Mask, offsets: Offsets) -> list[list[Any]]:
    """Give each absent row a None for each of its tokens."""
    for row in np.flatnonzero(absent).tolist():
        rows[row] = [None] * (offsets[row + 1] - offsets[row])
    return rows
