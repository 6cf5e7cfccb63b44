"""Evaluate features on batches, as sparse tables of attributes.

Most templates look at one word only. Those are evaluated once for each distinct word, in one
*group* for each offset, and a token's attributes are then a few of their rows. Only the other
templates are evaluated token by token.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ids, Offsets, Ragged
from sklm.features._attributes import BadResult, Column, Expander
from sklm.features._base import MAX_TEMPLATES, Atom, Feature, as_feature
from sklm.features._tokens import Tokens
from sklm.features._user import Given

# A template as the positions of its atoms in `Extractor.atoms`, each with its offset.
Compiled = tuple[tuple[int, int], ...]


class Table(NamedTuple):
    """Sparse rows of attributes. The id -1 is an attribute that the model does not know."""

    values: Any  # float32
    ids: Ids
    starts: Offsets

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Table":
        """Take the rows of a sparse matrix."""
        return cls(
            matrix.data.astype(np.float32, copy=False),
            matrix.indices.astype(np.int32, copy=False),
            matrix.indptr.astype(np.int64, copy=False),
        )

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> "Table":
        """Join the rows of several tables."""
        ids = Ragged.concatenate([Ragged(table.ids, table.starts) for table in tables])
        return cls(np.concatenate([table.values for table in tables]), *ids)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    def matrix(self, n_attributes: int) -> sparse.csr_array:
        """Return the known attributes as a matrix."""
        known = self.ids >= 0
        starts = np.append(0, known.cumsum())[self.starts]
        starts = starts.astype(_index_type(len(known)))
        return sparse.csr_array(
            (self.values[known], self.ids[known], starts), (self.n_rows, n_attributes)
        )

    def take(self, rows: Any) -> "Table":
        """Return some rows."""
        entries = Ragged(self.ids, self.starts).positions(rows)
        return Table(self.values[entries.values], self.ids[entries.values], entries.offsets)


class Extractor:
    """A feature, checked and reduced to its distinct templates."""

    def __init__(self, feature: Any) -> None:
        self.feature: Feature = as_feature(feature)
        self.atoms: list[Atom] = []
        self.labels: list[str] = []
        templates = self.feature._templates()
        if len(templates) > MAX_TEMPLATES:
            raise ValueError(f"There may be at most {MAX_TEMPLATES:,} features, offsets counted.")
        compiled = [tuple((self._admit(atom), at) for atom, at in each) for each in templates]
        self.per_word = [atom._per_word() for atom in self.atoms]
        self.given = any(isinstance(atom, Given) for atom in self.atoms)
        self.needs_words = any(atom._reads_words for atom in self.atoms)
        self.evaluators = [atom._prepared() for atom in self.atoms]
        self.groups: dict[int, list[Compiled]] = {}
        self.rest: list[Compiled] = []
        for template in dict.fromkeys(compiled):
            if all(self.per_word[atom] and at == template[0][1] for atom, at in template):
                self.groups.setdefault(template[0][1], []).append(template)
            else:
                self.rest.append(template)

    def _admit(self, atom: Atom) -> int:
        for index, other in enumerate(self.atoms):
            if _same(atom, other):
                return index
        label, taken = atom._label(), set(self.labels)
        while label in taken and not atom._shares_label:
            label += "'"
        self.atoms.append(atom)
        self.labels.append(label)
        return len(self.atoms) - 1

    def word_tables(
        self, words: Sequence[str], attributes: Vocabulary, adding: bool = False
    ) -> list[Table]:
        """Return for each group a row for each word, and a last one for outside the sequence."""
        used = _atoms(chain.from_iterable(self.groups.values()))
        columns = {atom: self._word_column(atom, words) for atom in used}
        items = Ragged.from_lengths(np.arange(len(words) + 1, dtype=np.int32), [len(words) + 1])
        return [
            self._expand(group, columns, offset, items, attributes, adding)
            for offset, group in self.groups.items()
        ]

    def group_rows(self, ids: Ragged, outside: int) -> list[Ids]:
        """Return for each group the row of its table that each token has."""
        return [ids.shifted(offset, outside) for offset in self.groups]

    def token_table(
        self, tokens: Tokens, attributes: Vocabulary, adding: bool = False, whole: bool = False
    ) -> Table:
        """Return each token's attributes from outside the groups, or if ``whole``, from all."""
        templates = self.rest
        if whole:
            templates = [each for group in self.groups.values() for each in group] + templates
        used = _atoms(templates)
        columns = {a: self._token_column(a, tokens) for a in used if not self.per_word[a]}
        # A cross with a context that no row has gives nothing, so its other factors are spared.
        idle = {(atom, 0) for atom, column in columns.items() if column.is_empty()}
        templates = [each for each in templates if idle.isdisjoint(each)]
        for atom in _atoms(templates):
            if self.per_word[atom]:
                columns[atom] = self._word_column(atom, tokens.words)
        return self._expand(templates, columns, 0, tokens.ids, attributes, adding)

    def _word_column(self, atom: int, words: Sequence[str]) -> Column:
        try:
            return Column(self.evaluators[atom]._of_words(words), bool(self.labels[atom]))
        except BadResult as fault:
            raise self._error(atom, fault, f"the token {words[fault.args[0]]!r:.60}") from None

    def _token_column(self, atom: int, tokens: Tokens) -> Column:
        try:
            return Column(self.evaluators[atom]._of_tokens(tokens), bool(self.labels[atom]))
        except BadResult as fault:
            row = tokens.ids.row_of(fault.args[0])
            place = (
                f"token {fault.args[0] - tokens.ids.offsets[row]} in row {tokens.batch.first + row}"
            )
            raise self._error(atom, fault, place) from None

    def _error(self, atom: int, fault: BadResult, place: str) -> ValueError:
        name = self.labels[atom] + fault.args[1]
        return ValueError(f"The feature {name!r:.80} of {place} {fault.args[2]}.")

    def _expand(
        self,
        templates: list[Compiled],
        columns: dict[int, Column],
        origin: int,
        items: Ragged,
        attributes: Vocabulary,
        adding: bool,
    ) -> Table:
        def factor(place: int, atom: int, offset: int) -> tuple[bytes, Column, int, bool]:
            prefix = " & " * bool(place) + f"{offset:+}:" * bool(offset) + self.labels[atom]
            encoded = prefix.encode("utf-8", "surrogatepass")
            return encoded, columns[atom], offset - origin, self.per_word[atom]

        factors = tuple(tuple(factor(i, *f) for i, f in enumerate(each)) for each in templates)
        return Table(*Expander(factors, attributes, adding).expand(*items))


def _atoms(templates: Iterable[Compiled]) -> list[int]:
    return sorted({atom for template in templates for atom, _ in template})


def _same(first: Atom, second: Atom) -> bool:
    """Tell whether two atoms surely give the same results, without comparing large parameters."""
    if type(first) is not type(second):
        return False
    pairs = zip(sorted(vars(first).items()), sorted(vars(second).items()), strict=True)
    return all(
        a is b or (isinstance(a, _SMALL) and type(a) is type(b) and a == b)
        for (_, a), (_, b) in pairs
    )


_SMALL = (str, int, tuple)


def _index_type(n_entries: int) -> type:
    return np.int32 if n_entries < 2**31 else np.int64  # scikit-learn's trees take only the first
