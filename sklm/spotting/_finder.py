"""A fitted spotter: kinds of names that compete with a background for the tokens of a text."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sklm._core.arrays import Floats, Ids, Offsets
from sklm._core.estimator import Model
from sklm._core.storage import State, require
from sklm.spotting._background import Background
from sklm.spotting._grammars import Grammar
from sklm.spotting._kinds import Kind
from sklm.spotting._segments import choose_spans
from sklm.spotting._shapes import MARKED, Text, Words
from sklm.text._tags import TagSet

_SHARED_WORDS = 0.05  # how much of ordinary text is guessed to use the words that names repeat
_CUT = 3.5  # the cost of a name's edge that falls between two capitalised words
_LISTED = 2.0  # the least log-odds of a listed name, for each token, at the default prior
_BRIDGE = 7.0  # the cost of a name that reads as two names with something between them
_BEAM = 7.0  # a reading is dropped when its log-odds fall this far below 0
_STARTS = 1 << 15  # readings under way at a time

DEFAULT_PRIOR = 0.01
MAX_LENGTH = 1000

Scored = tuple[Offsets, Floats]  # the keys of spans, and their scores


class Found(NamedTuple):
    """Spans of tokens in order, as positions in a text's flat array."""

    starts: Offsets
    stops: Offsets
    kinds: Offsets
    confidences: Floats


@dataclass(eq=False)
class Finder(Model):
    """A semi-Markov model in which each token is background or lies in one name."""

    kinds: list[Kind]
    background: Background

    def __post_init__(self) -> None:
        # Filled in as the background's words are met. Threads can only write the same numbers.
        self._spelt = np.full((len(self.kinds), len(self.background.vocabulary) + 1), np.nan)

    def find(self, text: Text, prior: float, max_length: int) -> Found:
        """Return the likeliest set of names."""
        starts, stops, kinds, scores = self.candidates(text, prior, max_length)
        chosen, confidences = choose_spans(starts, stops, scores)
        chosen &= kinds < len(self.kinds)
        return Found(starts[chosen], stops[chosen], kinds[chosen], confidences[chosen])

    def candidates(
        self, text: Text, prior: float, max_length: int
    ) -> tuple[Offsets, Offsets, Offsets, Floats]:
        """Return the start, stop, kind and log-odds of each span that has a chance, in order.

        Kinds past the last are generic phrases, which take up tokens but are not reported.
        """
        words = text.words
        repeated = np.max([kind.repeated_shares(words) for kind in self.kinds], axis=0)
        word_scores = self.background.score_words(words, words.guesses + _SHARED_WORDS * repeated)
        costs = -self.background.score_tokens(text, word_scores)
        found = [
            _score_spans(kind, text, *kind.encode(words, word_scores, spelt), costs, max_length)
            for kind, spelt in zip(self.kinds, self._spelling_odds(words), strict=True)
        ]
        names, generic = zip(*found, strict=True)
        keys, odds = map(np.concatenate, zip(*names, *generic, strict=True))
        kinds = np.arange(2 * len(found)).repeat([len(own) for own, _ in names + generic])
        odds += np.log(prior)
        hopeful = np.flatnonzero(odds > -_BEAM)
        order = hopeful[keys[hopeful].argsort(kind="stable")]
        starts, stops = _ends(keys[order])

        marked = MARKED[text.shapes] & ~text.opening
        cuts = np.append(marked & text.sequences.with_values(marked).shifted(-1, False), False)
        odds = odds[order] - _CUT * cuts[starts] - _CUT * cuts[stops]
        kinds = kinds[order]

        # Names come in groups, as in "Zion National Park and Arches National Park". One long
        # name would pay the prior only once.
        likely = (odds > 0) & (kinds < len(self.kinds))
        first_stops, last_starts = np.full(len(cuts), len(cuts)), np.zeros(len(cuts), np.int64)
        np.minimum.at(first_stops, starts[likely], stops[likely])
        np.maximum.at(last_starts, stops[likely], starts[likely])
        return starts, stops, kinds, odds - _BRIDGE * (first_stops[starts] < last_starts[stops])

    def _spelling_odds(self, words: Words) -> Floats:
        """Return the log-odds of each word's letters under each kind, against the background."""
        if (ordinary := self.background.spelling) is None:
            return np.zeros((len(self.kinds), len(words.words)))
        ids = self.background.vocabulary.lookup(words.words)
        odds = self._spelt[:, ids]
        if len(new := np.flatnonzero(np.isnan(odds).any(axis=0))):
            lowered = [words.lowered[i] for i in new.tolist()]
            odds[:, new] = [kind.spelling.score(lowered) for kind in self.kinds]
            odds[:, new] -= ordinary.score(lowered)
            known = new[ids[new] >= 0]
            self._spelt[:, ids[known]] = odds[:, known]
        return odds

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {"classes_": TagSet(kind.label for kind in self.kinds).classes()}

    def to_state(self) -> State:
        """Return the arrays."""
        kinds = [kind.to_state() for kind in self.kinds]
        return {"kinds": kinds, "background": self.background.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        kinds = [Kind.from_state(kind) for kind in state["kinds"]]
        require(kinds, "there is no kind of name")
        return cls(kinds, Background.from_state(state["background"]))


def _score_spans(
    kind: Kind, text: Text, symbols: Ids, fillings: Floats, costs: Floats, max_length: int
) -> tuple[Scored, Scored]:
    """Return the spans that may be names, and those that may be generic phrases.

    A score is the log of a span's likelihood as such, over its likelihood as ordinary text.
    """
    ids, words = text.sequences.values, text.words

    def read(grammar: Grammar, symbols: Ids, gains: Floats) -> Scored:
        return _read(grammar, symbols, gains, text, max_length)

    keys, odds = read(kind.grammar, symbols, costs + fillings[ids])
    starts, stops = _ends(keys)
    odds += kind.edge_scores[0, text.shapes[starts]] + kind.edge_scores[1, text.shapes[stops - 1]]
    keys, odds = keys[odds > -_BEAM], odds[odds > -_BEAM]

    # What many names have in common, such as "State Park", does not name anything.
    parts, log_odds = read(kind.parts, kind.parts.symbols(words.words), np.zeros(len(ids)))
    _, own, shared = np.intersect1d(keys, parts, assume_unique=True, return_indices=True)
    generic = keys[own], odds[own] - np.logaddexp(0, -log_odds[shared])
    odds[own] -= np.logaddexp(0, log_odds[shared])

    listed, listed_odds = read(kind.listed, kind.listed.symbols(words.words), costs)
    starts, stops = _ends(listed)
    sure = ~text.opening[starts] | (stops - starts > 1)
    least = _LISTED * (stops - starts) - np.log(DEFAULT_PRIOR)
    listed_odds = np.where(sure, np.maximum(listed_odds, least), listed_odds)

    keys, owners = np.unique(np.append(keys, listed), return_inverse=True)
    total = np.full(len(keys), -np.inf)
    np.logaddexp.at(total, owners, np.append(odds, listed_odds))
    return (keys, total), generic


def _read(grammar: Grammar, symbols: Ids, gains: Floats, text: Text, max_length: int) -> Scored:
    """Read a name from every token on, and return the keys and scores of those with a chance.

    ``symbols`` has an entry for each word. A span's score is the grammar's, plus the ``gains`` of
    its tokens. Readings of the same symbols share a row of memory, so the grammar reads them once.
    """
    n_symbols, ids = len(grammar.vocabulary) + 1, text.sequences.values
    keys, scores = [np.empty(0, np.int64)], [np.empty(0)]
    if not len(ids):
        return keys[0], scores[0]
    distinct, numbers = _number(symbols, n_symbols)
    first_steps = grammar.read(grammar.begin(len(distinct)), distinct.astype(np.int32))[1]
    hopeful = np.flatnonzero(first_steps[numbers][ids] + gains > -_BEAM)
    for first in range(0, len(hopeful), _STARTS):
        starts = hopeful[first : first + _STARTS]
        memory, rows, odds = grammar.begin(1), np.zeros_like(starts), np.zeros(len(starts))
        for length in range(1, max_length + 1):
            last = starts + (length - 1)
            pairs, rows = _number(rows * n_symbols + symbols[ids[last]], len(memory) * n_symbols)
            before, read = np.divmod(pairs, n_symbols)
            memory, steps, ends = grammar.read(memory[before], read.astype(np.int32))
            odds += steps[rows] + gains[last]
            whole = odds + ends[rows]
            kept = np.flatnonzero((whole > -_BEAM) & (whole < np.inf))
            keys.append(starts[kept] * (MAX_LENGTH + 1) + length)
            scores.append(whole[kept])
            going = np.flatnonzero((odds > -_BEAM) & (last + 1 < text.row_ends[last]))
            if not len(going):
                break
            starts, rows, odds = starts[going], rows[going], odds[going]
    return np.concatenate(keys), np.concatenate(scores)


def _number(keys: Offsets | Ids, bound: int) -> tuple[Offsets, Offsets]:
    """Return the distinct keys, which lie below a bound, and the place of each key among them."""
    if bound > 64 * len(keys) + _STARTS:  # a table would cost more than sorting
        return np.unique(keys.astype(np.int64), return_inverse=True)
    seen, places = np.zeros(bound, bool), np.empty(bound, np.int64)
    seen[keys] = True
    distinct = np.flatnonzero(seen)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]


def _ends(keys: Offsets) -> tuple[Offsets, Offsets]:
    """Return the starts and stops of spans from their keys, which sort by start."""
    starts, lengths = np.divmod(keys, MAX_LENGTH + 1)
    return starts, starts + lengths
