"""Fit the weights to a featurized corpus: choose which weights exist, run a solver, and stop it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
from scipy import sparse

from sklm._core.arrays import Floats, Ids, Mask, Offsets, Singles
from sklm._core.progress import progress
from sklm._core.threads import keeping_threads
from sklm.tagging._linear import constants
from sklm.tagging._linear.featurize import FeaturizedCorpus
from sklm.tagging._linear.objective import NegativeLogLikelihood
from sklm.tagging._linear.solvers import ElasticNetPenalty, Iterates, Loss, adagrad, lbfgs
from sklm.tagging._linear.templates import StatesAndEdges
from sklm.tagging._linear.weights import WeightLayout, WeightMatrix, padded


@dataclass(frozen=True)
class SolverOptions:
    """The checked parameters of a tagger that govern its training."""

    penalty: ElasticNetPenalty
    max_iter: int
    tol: float
    solver: str = "lbfgs"
    all_possible_states: bool | str = "auto"
    learning_rate: float = 0
    n_iter_no_change: int = 0
    random_state: np.random.RandomState | None = None
    n_jobs: int | None = None
    verbose: int = 0


class RemoteCorpus(Protocol):
    """What L-BFGS needs of a `FeaturizedCorpus` that lies in other processes."""

    @property
    def n_tags(self) -> int: ...
    @property
    def n_tokens(self) -> int: ...
    def state_counts(self, n_attributes: int, n_jobs: int | None) -> sparse.csr_array: ...
    def edge_counts(self, n_attributes: int) -> sparse.csr_array: ...
    def renumbered(self, state_ids: Ids) -> "RemoteCorpus": ...
    def loss(self, layouts: StatesAndEdges[WeightLayout], n_jobs: int | None) -> Loss: ...


def optimize(
    corpus: FeaturizedCorpus | RemoteCorpus,
    initial: StatesAndEdges[WeightMatrix],
    options: SolverOptions,
    validation: FeaturizedCorpus | None = None,
) -> tuple[StatesAndEdges[WeightMatrix], dict[str, Floats]]:
    """Improve on ``initial``, which has a row for every attribute. Also return the loss curves."""
    n_states, n_edges = (each.values.shape[0] for each in initial)
    counts = corpus.state_counts(n_states, options.n_jobs), corpus.edge_counts(n_edges)
    budget = max(constants.DENSE_WEIGHTS, corpus.n_tokens)
    dense = (
        _choose_dense(counts[0], budget, options.all_possible_states),
        _choose_dense(counts[1], budget, "auto"),
    )
    if options.solver != "lbfgs":  # minibatches have layouts of their own
        return _solve(corpus, initial, counts, dense, options, validation)
    order, new_ids = _dense_first(counts[0], dense[0])
    weights, curves = _solve(
        corpus.renumbered(new_ids),
        initial._replace(states=initial.states.rows(order)),
        (counts[0][order], counts[1]),
        (dense[0][order], dense[1]),
        options,
        validation and validation.renumbered(new_ids),
    )
    return weights._replace(states=weights.states.rows(new_ids)), curves


def _solve(
    corpus: FeaturizedCorpus | RemoteCorpus,
    initial: StatesAndEdges[WeightMatrix],
    counts: tuple[sparse.csr_array, sparse.csr_array],
    dense: tuple[Mask, Mask],
    options: SolverOptions,
    validation: FeaturizedCorpus | None,
) -> tuple[StatesAndEdges[WeightMatrix], dict[str, Floats]]:
    """Fit a weight for each pair that was seen or has one, and whole rows where ``dense``."""
    states, edges = initial
    patterns = counts[0] + abs(states.values), counts[1] + abs(edges.values)
    layouts = StatesAndEdges(*map(WeightLayout.of, patterns, dense))

    def flatten(*matrices: sparse.csr_array) -> Singles:
        return np.concatenate(list(map(WeightLayout.flatten, layouts, matrices)))

    x = flatten(states.values, edges.values)
    squared_gradients = flatten(states.squared_gradients, edges.squared_gradients)
    if corpus.n_tags == 1:
        x = np.maximum(x, np.float32(constants.SINGLE_TAG_WEIGHT) * (flatten(*counts) > 0))
        iterates: Iterates = iter(())
    elif options.solver == "lbfgs":
        curvatures = np.concatenate(list(map(_curvatures, layouts, counts)))
        squared_gradients += curvatures / constants.CURVATURE_DIVISOR
        diagonal = curvatures + np.float32(2 * options.penalty.c2 + 1)
        preconditioner = diagonal**-constants.PRECONDITIONER_POWER
        loss = _loss(corpus, layouts, options)
        iterates = lbfgs(loss, x, options.penalty, preconditioner, options.n_jobs)
    else:
        assert isinstance(corpus, FeaturizedCorpus)
        rng = options.random_state
        assert rng is not None
        batches = list(_minibatches(corpus, layouts, rng))
        iterates = adagrad(
            batches, x, options.penalty, squared_gradients, options.learning_rate, rng
        )
    validation_loss = None if validation is None else _loss(validation, layouts, options)
    with keeping_threads(options.n_jobs):
        x, curves = _run(iterates, x, options, validation_loss)

    halves = (np.split(vector, [layouts.states.size]) for vector in (x, squared_gradients))
    return StatesAndEdges(*map(WeightMatrix.of_vectors, layouts, *halves)), curves


def _run(
    iterates: Iterates, best: Singles, options: SolverOptions, validation_loss: Loss | None
) -> tuple[Singles, dict[str, Floats]]:
    """Iterate until `max_iter`, convergence or early stopping, and return the best weights."""
    losses: list[float] = []
    validation_losses: list[float] = []
    period = constants.CONVERGENCE_PERIOD
    for x, loss in progress(
        islice(iterates, options.max_iter), options.verbose, "Fitting", "passes"
    ):
        losses.append(loss)
        if not np.isfinite(loss):
            raise ValueError("Training diverged. Scale the features down, or the learning rate.")
        if validation_loss is not None:
            validation_losses.append(validation_loss(x)[0])
        if not validation_losses or validation_losses[-1] == min(validation_losses):
            best = x
        elif len(losses) - 1 - np.argmin(validation_losses) >= options.n_iter_no_change:
            break
        if len(losses) > period and abs(losses[-1 - period] - loss) <= options.tol * loss:
            break
    return best, {"loss_curve_": np.array(losses), "validation_curve_": np.array(validation_losses)}


def _loss(
    corpus: FeaturizedCorpus | RemoteCorpus,
    layouts: StatesAndEdges[WeightLayout],
    options: SolverOptions,
) -> Loss:
    if isinstance(corpus, FeaturizedCorpus):
        return NegativeLogLikelihood(corpus, layouts, options.n_jobs)
    return corpus.loss(layouts, options.n_jobs)


def _choose_dense(counts: sparse.csr_array, budget: int, all_dense: bool | str) -> Mask:
    """Return the attributes that get a weight for every outcome, and not only for those seen."""
    totals, n_dense = counts.sum(axis=1), max(budget // padded(counts.shape[1]), 1)
    dense = (totals > 0) & bool(all_dense)
    if all_dense == "auto" and dense.sum() > n_dense:
        dense = totals > np.partition(totals, -n_dense - 1)[-n_dense - 1]
        dense[0] = True  # among edges, the shared transitions
    return dense


def _dense_first(counts: sparse.csr_array, dense: Mask) -> tuple[Ids, Ids]:
    """Order the attributes so that dense rows are aligned, and rows of one weight lie together.

    Returns the attribute at each place, and the place of each attribute.
    """
    kinds = np.where(dense, 0, 1 + (np.diff(counts.indptr) == 1)).astype(np.int8)
    order, places = (
        np.argsort(kinds, kind="stable").astype(np.int32),
        np.empty(len(kinds), np.int32),
    )
    places[order] = np.arange(len(order))
    return order, places


def _curvatures(layout: WeightLayout, counts: sparse.csr_array) -> Singles:
    """Estimate the Hessian's diagonal: each pair's count, plus its attribute's mean count."""
    means = (counts.sum(axis=1) / counts.shape[1]).astype(np.float32)
    return layout.flatten(counts) + means.repeat(np.diff(layout.starts))


def _minibatches(
    corpus: FeaturizedCorpus, layouts: StatesAndEdges[WeightLayout], rng: np.random.RandomState
) -> Iterator[tuple[Loss, Offsets]]:
    """Yield each minibatch's loss, as a function of the weights that it uses, and their places."""
    n_sequences = corpus.tags.n_rows
    n_batches = max(corpus.n_tokens // constants.MINIBATCH_TOKENS, constants.MIN_MINIBATCHES)
    for sequences in np.array_split(rng.permutation(n_sequences), min(n_batches, n_sequences)):
        minibatch, attributes = corpus.subset(sequences).compacted()
        (states, state_places), (edges, edge_places) = map(WeightLayout.take, layouts, attributes)
        yield (
            NegativeLogLikelihood(minibatch, StatesAndEdges(states, edges)),
            np.concatenate([state_places, edge_places + layouts.states.size]),
        )
