"""Words with an apostrophe: match either style, and split a clitic from a name.

The word tokenizer keeps ``Park's`` and ``l'avenue`` whole, so a name could not end or begin inside
them. A word is split only if no name holds it, and if its host ends or begins a listed name.

Here ``words`` holds the novel words of a text, whose ids follow those of ``n_known`` others.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Mask, Offsets, Ragged
from sklm.spotting._entities import constants
from sklm.spotting._entities.entity_model import EntityModel
from sklm.text._batches import Batch, Row
from sklm.text._splitter import Splitter

_APOSTROPHE = re.compile(f"[{constants.APOSTROPHES}]")
_OTHER_APOSTROPHE = str.maketrans("'’", "’'")
_RULES = (re.compile(constants.ENCLITIC), re.compile(constants.PROCLITIC))
_WHOLE, _ENCLITIC, _PROCLITIC = -1, 0, 1


class CliticSplit(NamedTuple):
    """Rows of tokens, some of which were cut in two."""

    sequences: Ragged
    first_pieces: Offsets  # of the tokens that were cut
    rules: NDArray[np.int8]  # by which they were

    def locate(self, batch: Batch, splitter: Splitter, rows: Offsets, pieces: Offsets) -> Offsets:
        """Return the start and the end of some pieces, which are in order, in their rows."""
        cuts, row_starts = self.first_pieces, self.sequences.offsets[rows]
        n_earlier = cuts.searchsorted(pieces)  # of which the last may be this piece's own token
        tokens = pieces - n_earlier - (row_starts - cuts.searchsorted(row_starts))
        edges = splitter.locate_tokens(batch.rows, rows, tokens)
        for is_second in (0, 1) if len(cuts) else ():
            own = (n_earlier - is_second).clip(0, len(cuts) - 1)
            for i in np.flatnonzero(cuts[own] + is_second == pieces).tolist():
                found = _APOSTROPHE.finditer(batch.rows[rows[i]], *edges[i])
                marks = [each.start() for each in found]
                cut = marks[-1] if self.rules[own[i]] == _ENCLITIC else marks[0] + 1
                edges[i, 1 - is_second] = cut
        return edges


def with_apostrophes(words: Iterable[str]) -> dict[int, str]:
    """Return the words that the rules here can apply to, by their positions."""
    return {i: word for i, word in enumerate(words) if "'" in word or "’" in word}


def match_apostrophes(
    sequences: Ragged, n_known: int, words: Vocabulary, entities: list[EntityModel]
) -> Ragged:
    """Replace each word that the names have only with the other apostrophe by their spelling."""
    if not (candidates := with_apostrophes(words.words)):
        return sequences
    own = list(candidates.values())
    others = [word.translate(_OTHER_APOSTROPHE) for word in own]
    (changed,) = (_in_names(others, entities) & ~_in_names(own, entities)).nonzero()
    if not len(changed):
        return sequences
    ids = np.arange(len(words), dtype=np.int32)
    ids[np.array(list(candidates))[changed]] = words.intern([others[i] for i in changed.tolist()])
    values = sequences.values.copy()
    (novel,) = (values >= n_known).nonzero()
    values[novel] = n_known + ids[values[novel] - n_known]
    return sequences.with_values(values)


def _in_names(words: list[str], entities: list[EntityModel]) -> Mask:
    return np.any([entity.vocabulary.lookup(words) >= 0 for entity in entities], axis=0)


def split_clitics(
    sequences: Ragged,
    n_known: int,
    words: Vocabulary,
    entities: list[EntityModel],
    rows: tuple[Row, ...] | None,
) -> CliticSplit:
    """Cut the tokens of the ``rows`` that are strings. The pieces are added to ``words``."""
    whole = CliticSplit(sequences, np.empty(0, np.int64), np.empty(0, np.int8))
    if rows is None or not (candidates := with_apostrophes(words.words)):
        return whole
    (ids, offsets), (rules, pieces) = sequences, _cut_words(candidates, words, entities)
    if (rules == _WHOLE).all():
        return whole
    (cut,) = (ids >= n_known).nonzero()
    cut = cut[rules[ids[cut] - n_known] != _WHOLE]
    owners = offsets.searchsorted(cut, "right") - 1
    cut = cut[np.array([isinstance(rows[row], str) for row in owners.tolist()], bool)]
    own, first_pieces = ids[cut] - n_known, cut + np.arange(len(cut))
    values = np.insert(ids, cut, n_known + pieces[own, 0])
    values[first_pieces + 1] = n_known + pieces[own, 1]
    return CliticSplit(
        Ragged(values, offsets + cut.searchsorted(offsets)), first_pieces, rules[own]
    )


def _cut_words(
    candidates: dict[int, str], words: Vocabulary, entities: list[EntityModel]
) -> tuple[NDArray[np.int8], Ids]:
    """Return each word's rule, and the ids of its two pieces."""
    rules, pieces = np.full(len(words), _WHOLE, np.int8), np.zeros((len(words), 2), np.int32)
    known = _in_names(list(candidates.values()), entities)
    unknown = [item for item, listed in zip(candidates.items(), known, strict=True) if not listed]
    for rule in (_PROCLITIC, _ENCLITIC):
        found = {number: cut for number, word in unknown if (cut := _RULES[rule].fullmatch(word))}
        hosts = [cut[1 if rule == _ENCLITIC else 2] for cut in found.values()]
        useful = np.any(
            [entity.listed.at_boundary(hosts, rule == _ENCLITIC) for entity in entities], axis=0
        )
        for (number, cut), word, is_useful in zip(found.items(), hosts, useful, strict=True):
            if is_useful or (rule == _ENCLITIC and word[-1].isdecimal()):  # "iPhone 12's"
                rules[number], pieces[number] = rule, words.intern(cut.groups())
    return rules, pieces
