"""Find the best paths through lattices of alternative tokens, under any language model.

A lattice has the nodes ``0`` to ``size``. An arc leads from a node to any later one, at a cost, and
holds any number of tokens. So one arc can replace a word, split it (two tokens), delete it (none)
or join it to the next (two nodes on). A path from the first node to the last has the score::

    weight * log P(its tokens and the end) - the sum of its costs

Paths that reach a node with the same last ``context_size`` tokens are merged. That makes the search
exact, and linear in the length, as long as no node has more such contexts than the beam is wide.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats, Offsets, Ragged
from sklm._core.threads import thread_map
from sklm.lm._decode_kernels import Search
from sklm.lm._model import Cost, Predictor
from sklm.lm._queries import IMPOSSIBLE, context_width, score_places

_NGRAM_BEAM, _RUN_BEAM, _OTHER_BEAM = 4096, 256, 16
_END = -2
_CHUNK_STEPS, _CHUNK_ARCS = 1 << 21, 1 << 14  # what the lattices that are searched together hold
_MAX_WORDS = 1 << 28  # of four bytes, that one search may take
_MAX_COST = 1e100


class Lattices(NamedTuple):
    """A batch of lattices. Every field but ``sizes`` has one entry for each arc, in any order."""

    sizes: NDArray[Any]  # the last node of each lattice; 0 for an empty sequence
    rows: NDArray[Any]  # the lattice that the arc belongs to
    starts: NDArray[Any]
    stops: NDArray[Any]  # above the start, and at most the size
    tokens: Ragged  # ids of the model's vocabulary, and beyond it of ``novel``
    costs: Floats  # minus log probabilities, say; an arc that costs ``inf`` is never taken


class Decoded(NamedTuple):
    """The best paths of each lattice, the best first. One whose ends are unconnected has none."""

    offsets: Offsets  # lattice ``i`` has the paths from ``offsets[i]`` to ``offsets[i + 1]``
    arcs: Ragged  # for each path, the numbers of its arcs from start to end
    scores: Floats  # for each path
    posteriors: Floats  # for each arc, if asked for: the share of exp(score) that passes through it


def decode(
    model: Predictor,
    lattices: Lattices,
    novel: Vocabulary | None = None,
    *,
    weight: float = 1.0,
    k: int = 1,
    posteriors: bool = False,
    beam_width: int | None = None,
    n_jobs: int | None = None,
) -> Decoded:
    """Return the ``k`` best paths of each lattice, and on request the posterior of each arc.

    Unknown tokens get the probability of their spelling from ``novel``, as in ``score_tokens``. A
    token that the model rules out has the log probability ``IMPOSSIBLE``. Of best paths that tie,
    the one with the earlier arcs wins. Two paths may hold the same tokens.

    ``beam_width`` is the number of contexts that go on from a node. The default is wide for n-gram
    models, whose time grows as (arcs a node) ** ngram until it is reached. It is narrower after two
    empty arcs in a row, and narrow for other models.

    A model whose context has no bound is searched with a bounded one, after which its best paths
    are scored in full and ranked again; its posteriors stay those of the bounded context.

    Examples
    --------
    >>> from sklm import MarkovLanguageModel
    >>> model = MarkovLanguageModel().fit(["tea is hot"])._fitted()
    >>> ids = model.vocabulary.lookup(["tea", "tea", "is", "hot"])
    >>> tokens = Ragged.from_lengths(ids, [1, 2, 1])
    >>> sizes, rows, starts, stops = map(np.array, ([2], [0, 0, 0], [0, 0, 1], [1, 1, 2]))
    >>> lattices = Lattices(sizes, rows, starts, stops, tokens, np.array([0.0, 1.0, 0.0]))
    >>> decode(model, lattices, k=2).arcs.lists()
    [[1, 2], [0, 2]]
    """
    decoder = _Decoder(model, _prepared(model, lattices, novel, weight), weight, beam_width)
    parts = thread_map(lambda rows: decoder.search(*rows, k, posteriors), decoder.chunks(), n_jobs)
    counts, paths, scores = [np.empty(0, np.int64)], [], [np.empty(0)]
    shares = np.zeros(len(lattices.costs) if posteriors else 0)
    for arcs, part in parts:
        counts.append(np.diff(part.offsets))
        paths.append(part.arcs.with_values(arcs[part.arcs.values]))
        scores.append(part.scores)
        if posteriors:
            shares[arcs] = np.minimum(part.posteriors, 1)
    ranked = Ragged.from_lengths(np.concatenate(scores), np.concatenate(counts))
    return Decoded(ranked.offsets, Ragged.concatenate(paths), ranked.values, shares)


def tokens_along(tokens: Ragged, paths: Ragged) -> Ragged:
    """Return the tokens of each path, given those of each arc."""
    places = tokens.positions(paths.values)
    return Ragged(tokens.values[places.values], places.offsets[paths.offsets])


def _prepared(
    model: Predictor, lattices: Lattices, novel: Vocabulary | None, weight: float
) -> Lattices:
    """Check the arcs, move spellings into the costs, and make all unknown tokens one."""
    sizes, rows, starts, stops = (np.asarray(each, np.int64) for each in lattices[:4])
    tokens, costs, n_known = lattices.tokens, lattices.costs, len(model.vocabulary)
    if not (
        len(rows) == len(starts) == len(stops) == tokens.n_rows == len(costs)
        and (sizes >= 0).all()
        and ((rows >= 0) & (rows < len(sizes))).all()
        and ((starts >= 0) & (starts < stops) & (stops <= sizes[rows])).all()
        and (tokens.values >= 0).all()
    ):
        raise ValueError("Each arc needs token ids, a cost, and two rising nodes of its lattice.")
    if not ((costs > -_MAX_COST).all() and abs(weight) < _MAX_COST):
        raise ValueError(f"Scores and weights must be numbers below {_MAX_COST:g}.")
    if novel and model.spelling is not None:
        spelt = np.append(0, model.spelling.score(novel.words))
        unknown = np.maximum(tokens.values - n_known + 1, 0)
        costs = costs - weight * tokens.with_values(spelt[unknown]).sums()
    ids = np.minimum(tokens.values, n_known).astype(np.int32)
    return Lattices(sizes, rows, starts, stops, tokens.with_values(ids), costs)


class _Decoder:
    """Cuts a batch into chunks, and searches each."""

    def __init__(
        self, model: Predictor, lattices: Lattices, weight: float, beam: int | None
    ) -> None:
        self.model, self.lattices, self.weight = model, lattices, weight
        self.beam = beam or (_NGRAM_BEAM if model.cost is Cost.LOOKUP else _OTHER_BEAM)
        # Each lattice gains a last node, which an arc that holds the end leads to.
        self.nodes = np.append(0, (lattices.sizes + 2).cumsum())
        stops = self.nodes[lattices.rows] + lattices.stops
        usable = np.flatnonzero(lattices.costs < _MAX_COST)
        self.order = usable[stops[usable].argsort(kind="stable")]
        self.stops = stops[self.order]
        self.first_arcs = self.stops.searchsorted(self.nodes)
        # After a run of empty arcs, any earlier tokens can be the context, however far back.
        empty = usable[lattices.tokens.lengths[usable] == 0]
        starts = self.nodes[lattices.rows[empty]] + lattices.starts[empty]
        self.runs = stops[empty][np.isin(starts, stops[empty])]
        self.beams = np.full(self.nodes[-1], self.beam, np.int32)
        self.beams[self.runs] = beam or min(self.beam, _RUN_BEAM)

    def chunks(self) -> Iterator[tuple[int, int]]:
        """Yield ranges of lattices that are few enough to fit in memory, however they branch."""
        n_into = np.bincount(self.stops, minlength=self.nodes[-1]).clip(1).astype(float)
        n_contexts = np.ones(len(n_into))
        for back in range(1, min(context_width(self.model), 16) + 1):
            n_contexts = np.minimum(n_contexts * np.roll(n_into, back), self.beam)
        n_contexts[self.runs] = self.beams[self.runs]
        load = n_into * np.maximum(n_contexts, _CHUNK_STEPS / _CHUNK_ARCS)
        chunk = np.append(0, load.cumsum())[self.nodes[:-1]] // _CHUNK_STEPS
        return pairwise([*np.flatnonzero(np.diff(chunk, prepend=-1)).tolist(), len(chunk)])

    def search(self, first: int, stop: int, k: int, posteriors: bool) -> tuple[Offsets, Decoded]:
        """Return the arcs of a range of lattices, and a result that counts among those arcs."""
        model, lattices = self.model, self.lattices
        span = slice(self.first_arcs[first], self.first_arcs[stop])
        arcs, nodes = self.order[span], self.nodes[first : stop + 1] - self.nodes[first]
        stops, ends = self.stops[span] - self.nodes[first], self.first_arcs[first + 1 : stop + 1]
        ends = ends - span.start  # where the arcs that hold the end go
        starts = stops - (lattices.stops[arcs] - lattices.starts[arcs])
        places = lattices.tokens.positions(arcs)
        tokens = places.with_values(lattices.tokens.values[places.values])
        bounded = model.context_size is not None
        n_paths = k if bounded else max(k, min(self.beam, _OTHER_BEAM))
        search = Search(
            nodes,
            np.insert(stops, ends, nodes[1:] - 1).searchsorted(np.arange(nodes[-1] + 1)),
            np.insert(starts, ends, nodes[1:] - 2).astype(np.int32),
            *Ragged.from_lengths(
                np.insert(tokens.values, tokens.offsets[ends], _END),
                np.insert(tokens.lengths, ends, 1),
            ),
            np.insert(lattices.costs[arcs].astype(float), ends, 0),
            self.beams[self.nodes[first] : self.nodes[stop]],
            weight=self.weight,
            width=context_width(model),
            packs=bounded,
            keeps=posteriors or n_paths > 1,
            limit=_MAX_WORDS,
        )
        try:
            while not search.done:
                ids, offsets, wanted = search.ask()
                search.answer(score_places(model, Ragged(ids, offsets), wanted).clip(IMPOSSIBLE))
            rows, scores, lengths, taken = search.paths(n_paths)
        except OverflowError as error:
            row = first + nodes.searchsorted(error.args[0], "right") - 1
            raise ValueError(
                f"Row {row} has too many alternatives to search in 1 GB. Split it into sentences, "
                "or lower beam_width."
            ) from None
        taken = taken - rows.repeat(lengths)  # less the arcs of earlier ends
        paths = Ragged.from_lengths(np.delete(taken, lengths.cumsum() - 1), lengths - 1)
        if not bounded:
            scores = self._scores_in_full(tokens, lattices.costs[arcs], paths)
            order = np.lexsort((-scores, rows))
            order = order[np.arange(len(rows)) - rows.searchsorted(rows) < k]
            rows, scores = rows[order], scores[order]
            paths = tokens_along(paths, Ragged.from_matrix(order[:, None]))
        shares = search.posteriors() if posteriors else np.empty(0)
        shares = np.delete(shares, ends + np.arange(len(ends))) if posteriors else shares
        return arcs, Decoded(rows.searchsorted(np.arange(stop - first + 1)), paths, scores, shares)

    def _scores_in_full(self, tokens: Ragged, costs: Floats, paths: Ragged) -> Floats:
        scores = self.model.score_tokens(tokens_along(tokens, paths), Vocabulary())
        log_probas = scores.with_values(scores.values.clip(IMPOSSIBLE)).sums()
        return self.weight * log_probas - paths.with_values(costs[paths.values]).sums()
