"""Sequences as feature functions see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Ragged, object_array
from sklm.features._spelling import bare, lowered
from sklm.features._word_types import renumber
from sklm.text._batches import Batch
from sklm.text._splitter import Splitter


class WordTypes(tuple[str, ...]):
    """Word types, with the normalised forms that several features share."""

    @cached_property
    def lower(self) -> list[str]:
        """Each word in lower case."""
        return lowered(self)

    @cached_property
    def bare(self) -> list[str]:
        """Each word in lower case and without punctuation, unless that is all it has."""
        return list(map(bare, self))


@dataclass(frozen=True, eq=False)
class EncodedBatch:
    """A batch, with each token as the id of one of the batch's distinct words."""

    batch: Batch
    ids: Ragged
    words: WordTypes
    known_ids: Ids  # of each word in the vocabulary that the batch was read with, or -1
    splitter: Splitter
    context_names: tuple[str, ...]  # the columns that the tagger treats as context

    @classmethod
    def read(
        cls,
        batch: Batch,
        splitter: Splitter,
        context_names: tuple[str, ...],
        given: bool,
        known: Vocabulary | None = None,
    ) -> Self:
        """Encode a batch. If its tokens are ``given`` as features, their word is empty."""
        known, novel = known or Vocabulary(), Vocabulary()
        if not given:
            ids = splitter.encode(batch, known, novel)
            words, known_ids = renumber(ids.values, known.words, novel.words)
            return cls(batch, ids, WordTypes(words), known_ids, splitter, context_names)
        for number, row in enumerate(batch.rows, batch.first):
            if any(isinstance(token, str) for token in row):
                raise ValueError(
                    f"Row {number} of X has text, but the features are ready-made. Give a dict of "
                    "features for every token, in fitting and in predicting alike."
                )
        lengths = list(map(len, batch.rows))
        ids = Ragged.from_lengths(np.zeros(sum(lengths), np.int32), lengths)
        return cls(batch, ids, WordTypes([""]), known.lookup([""]), splitter, context_names)

    @cached_property
    def sequences(self) -> list[list[str]]:
        """The words of each sequence."""
        return self.ids.with_values(object_array(self.words)[self.ids.values]).lists()

    def spread(self, values: list[Any]) -> list[Any]:
        """Give each token the value of its sequence."""
        return object_array(values).repeat(self.ids.lengths).tolist()


def has_given_features(batch: Batch) -> bool | None:
    """Tell whether the first token of a batch is a set of features; None if there is none."""
    for row in batch.rows:
        if len(row):
            return not isinstance(row, str) and isinstance(row[0], dict | list | tuple | set)
    return None
