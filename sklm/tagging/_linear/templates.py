"""The feature templates of a tagger, and their evaluation on tokens."""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Offsets
from sklm._core.checks import warn
from sklm._core.storage import State
from sklm.features import Bias, Context
from sklm.features._attributes import distinct_rows
from sklm.features._base import as_feature
from sklm.features._extractor import AttributeTable, Extractor
from sklm.features._reader import context_names, is_given, make_extractor
from sklm.features._sequence import check_names
from sklm.features._storage import describe, rebuild
from sklm.features._tokens import EncodedBatch
from sklm.text._batches import Batch
from sklm.text._splitter import Splitter

T = TypeVar("T")


class StatesAndEdges(NamedTuple, Generic[T]):
    """Something that state attributes and edge attributes each have one of."""

    states: T
    edges: T


class AttributeBlock(NamedTuple):
    """Some attributes of each token, in rows that tokens may share.

    Token ``i`` has row ``rows[i]`` of the table, or row ``i`` if ``rows`` is None.
    """

    table: AttributeTable
    rows: Ids | None = None

    @property
    def n_entries(self) -> int:
        """How many attributes the tokens have in all."""
        lengths = np.diff(self.table.starts)
        return int((lengths if self.rows is None else lengths[self.rows]).sum())

    def between(self, start: int, stop: int) -> "AttributeBlock":
        """Return a range of tokens."""
        if self.rows is None:
            return AttributeBlock(self.table.rows(start, stop))
        return AttributeBlock(self.table, self.rows[start:stop])

    def of_tokens(self) -> AttributeTable:
        """Return a row for each token."""
        return self.table if self.rows is None else self.table.take(self.rows)


@dataclass(frozen=True, eq=False)
class FeatureTemplates:
    """The features that a tagger is fitted with."""

    states: Extractor
    edges: Extractor  # has a bias, whose weights are the shared transitions
    context: tuple[str, ...]

    @classmethod
    def checked(cls, features: Any, edge_features: Any, context: Any, batch: Batch) -> Self:
        """Check a tagger's parameters against its training data."""
        names, given = context_names(context, [batch]), is_given([batch])
        templates = cls.of(features, edge_features, names, given)
        atoms = templates.states.atoms + templates.edges.atoms
        messages = (each for atom in atoms for each in atom._missing_input_warnings(batch))
        for message in dict.fromkeys(messages):
            warn(message)
        return templates

    @classmethod
    def of(cls, features: Any, edge_features: Any, context: tuple[str, ...], given: bool) -> Self:
        """Check the features, for tokens that are text or are ``given`` as features."""
        edges = [Bias(), Context()]
        if edge_features is not None:
            edges.append(as_feature(edge_features, "edge_features"))
        return cls(make_extractor(features, given), make_extractor(edges, given), context)

    def columns_read(self) -> list[str]:
        """Return the context columns that some feature reads."""
        names: list[str] = []
        for atom in self.states.atoms + self.edges.atoms:
            if isinstance(atom, Context):
                own = atom.columns
                names += self.context if own is None else check_names("columns", own)
        return list(dict.fromkeys(names))

    def tokens(
        self, batch: Batch, splitter: Splitter, known: Vocabulary | None = None
    ) -> EncodedBatch:
        """Tokenize a batch."""
        given = self.states.given or self.edges.given
        return EncodedBatch.read(batch, splitter, self.context, given, known)

    def state_blocks(
        self, tokens: EncodedBatch, attributes: Vocabulary, adding: bool
    ) -> list[AttributeBlock]:
        """Return the state attributes of each token. No attribute is in two blocks.

        The first block has a row for each token. Each other has the features of the word at one
        offset, with a row for each distinct word and one for outside the sequence.
        """
        table, size = self.states.word_table(tokens.words, attributes, adding), len(tokens.words)
        by_token = self.states.token_table(tokens, attributes, adding)
        by_offset = [
            AttributeBlock(
                table.rows(i * (size + 1), (i + 1) * (size + 1)), tokens.ids.shifted(shift, size)
            )
            for i, shift in enumerate(self.states.groups)
        ]
        return [AttributeBlock(by_token), *by_offset]

    def edge_block(
        self, tokens: EncodedBatch, attributes: Vocabulary, adding: bool
    ) -> AttributeBlock:
        """Return the attributes of the transition into each token, with equal rows shared."""
        table = self.edges.token_table(tokens, attributes, adding, whole=True)
        rows = distinct_rows(*table)
        highest = np.maximum.accumulate(rows)  # rows are numbered as they first appear
        firsts = np.flatnonzero(np.diff(highest, prepend=np.int32(-1)))
        return AttributeBlock(table.take(firsts), rows)

    def to_state(self) -> State:
        """Return the features as plain data."""
        return {
            "states": describe(self.states.feature),
            "edges": describe(self.edges.feature),
            "context": list(self.context),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild the features."""
        states, edges = (Extractor(rebuild(state[name])) for name in ("states", "edges"))
        return cls(states, edges, check_names("context", state["context"]))


def state_matrix(blocks: list[AttributeBlock], n_attributes: int) -> sparse.csr_array:
    """Return the known attributes of each token, from all blocks."""
    matrices = [block.of_tokens().matrix(n_attributes) for block in blocks]
    return sum(matrices[1:], matrices[0])


def transition_rows(rows: Ids, offsets: Offsets) -> Ids:
    """Return the edge row of each transition. The one into the end state has its last token's."""
    last = np.append(rows, np.int32(0))[offsets[1:] - 1] * (offsets[1:] > offsets[:-1])
    return np.insert(rows, offsets[1:], last)
