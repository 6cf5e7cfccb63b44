"""The single-precision loss and its beam, against the lattice engine."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklm import CRFTagger
from sklm._core import cpu
from sklm._core.arrays import Ragged
from sklm._core.lattice import Lattice, Transitions
from sklm.tagging._linear import chain_loss, constants
from sklm.tagging._linear.chain_loss import ChainLoss, LossChunk, TransitionWeights, row_length
from tests.support.compare import assert_same
from tests.support.corpora import noisy_corpus

LENGTHS, WEIGHTS = [1, 5, 0, 2, 40], np.array([1, 0.5, 1, 3, 1])


@pytest.fixture(params=cpu.supported_instruction_sets())
def instruction_set(request, monkeypatch):
    for name in ("lane_kernels", "loss_kernels"):
        kernels = cpu.load_kernels(f"sklm.tagging._linear._{name}", request.param)
        monkeypatch.setattr(chain_loss, name, kernels)


class Problem:
    def __init__(self, n_tags, n_matrices, emission_spread, transition_spread):
        rng, size = np.random.default_rng(0), n_tags + 1
        self.tags = Ragged.from_lengths(rng.integers(n_tags, size=48, dtype=np.int32), LENGTHS)
        self.emissions = np.float32(emission_spread * rng.normal(size=(48, n_tags)))
        self.scores = np.float32(transition_spread * rng.uniform(-1, 1, (n_matrices, size, size)))
        self.ids = rng.integers(n_matrices, size=53, dtype=np.int32) if n_matrices > 1 else None

    def exact(self):
        transitions = Transitions.first_order(self.scores.astype(float))
        lattice = Lattice(self.emissions.astype(float), self.tags.offsets, transitions, self.ids)
        return lattice.loss(self.tags.values, WEIGHTS)

    def fast(self, emission_step=0, transition_step=0):
        n_tags = self.emissions.shape[1]
        rows = np.zeros((48, row_length(n_tags)), np.float32)
        rows[:, :n_tags] = self.emissions + emission_step
        chunk = LossChunk.of(self.tags, WEIGHTS)._replace(matrix_ids=self.ids)
        matrices = np.float32(self.scores + transition_step).reshape(len(self.scores), -1)
        function = ChainLoss(matrices, n_tags, [chunk])
        assert function.kernel is not None
        loss, of_edges = function(rows, chunk), function.edge_residuals().reshape(self.scores.shape)
        assert not rows[:, n_tags:].any()
        return loss, rows[:, :n_tags], of_edges


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("n_tags", [2, 17, 31, 32, 63])
@pytest.mark.parametrize(("n_matrices", "spreads"), [(1, (2, 2)), (3, (2, 2)), (1, (100, 14.9))])
def test_few_tags_are_summed_exactly(n_tags, n_matrices, spreads):
    problem = Problem(n_tags, n_matrices, *spreads)
    for ours, exact in zip(problem.fast(), problem.exact(), strict=True):
        assert_allclose(ours, exact, rtol=1e-5, atol=5e-5)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("n_tags", [1, 2, 5, 6, 15, 16, 17, 30, 31])
@pytest.mark.parametrize("spreads", [(2, 2), (100, 14.9)])
def test_short_sequences_are_summed_exactly_in_lanes(n_tags, spreads):
    rng, size = np.random.default_rng(0), n_tags + 1
    matrix = np.float32(spreads[1] * rng.uniform(-1, 1, (1, size, size)))
    transitions, chunks = Transitions.first_order(matrix.astype(float)), []
    for lengths in ([1] * 7, rng.integers(0, 25, 70), rng.integers(1, 4, 16)):
        tags = rng.integers(n_tags, size=sum(lengths), dtype=np.int32)
        chunks.append(LossChunk.of(Ragged.from_lengths(tags, lengths), rng.random(len(lengths))))
    function, of_edges = ChainLoss(matrix.reshape(1, -1), n_tags, chunks), 0
    function.kernel = Mock(spec=["finish"])  # so only the lanes can run
    for chunk in chunks:
        rows = np.zeros((len(chunk.tags.values), row_length(n_tags)), np.float32)
        rows[:, :n_tags] = spreads[0] * rng.normal(size=(len(rows), n_tags))
        lattice = Lattice(rows[:, :n_tags].astype(float), chunk.tags.offsets, transitions)
        loss, of_tokens, own = lattice.loss(chunk.tags.values, chunk.sample_weight)
        assert function(rows, chunk) == pytest.approx(loss, rel=1e-5, abs=1e-4)
        assert_allclose(rows[:, :n_tags], of_tokens, atol=5e-5)
        assert not rows[:, n_tags:].any()
        of_edges += own
    assert_allclose(function.edge_residuals().reshape(matrix.shape), of_edges, rtol=1e-5, atol=2e-4)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("n_tags", [64, 400])
def test_the_beam_is_close_and_exact_where_transitions_are_alike(n_tags):
    problem = Problem(n_tags, 2, 3, 0)
    for ours, exact in zip(problem.fast()[:2], problem.exact(), strict=False):
        assert_allclose(ours, exact, rtol=1e-5, atol=1e-5)
    problem = Problem(n_tags, 2, 3, 2)
    for ours, exact in zip(problem.fast(), problem.exact(), strict=True):
        assert_allclose(ours, exact, rtol=1e-3, atol=0.05)


@pytest.mark.usefixtures("instruction_set")
def test_the_beam_has_the_gradient_of_its_own_loss(monkeypatch):
    monkeypatch.setattr(chain_loss, "BEAM_THRESHOLD", 2)  # only true tags, so the beam stays fixed
    problem, rng = Problem(70, 2, 2, 2), np.random.default_rng(1)
    _, of_tokens, of_edges = problem.fast()
    assert np.abs(of_tokens - problem.exact()[1]).max() > 0.05
    for _ in range(3):
        a, b = (rng.normal(0, 0.01, each.shape) for each in (of_tokens, of_edges))
        slope = (problem.fast(a, b)[0] - problem.fast(-a, -b)[0]) / 2
        assert (a * of_tokens).sum() + (b * of_edges).sum() == pytest.approx(slope, abs=2e-4)


def test_many_small_counts_add_up():
    n_tokens = 200_000
    chunk = LossChunk.of(Ragged.from_lengths(np.zeros(n_tokens, np.int32), [n_tokens]), np.ones(1))
    scores = np.zeros((n_tokens, row_length(2)), np.float32)
    scores[:, 0] = np.log(999)
    function = ChainLoss(np.zeros((1, 9), np.float32), 2, [chunk])
    function(scores, chunk)
    assert function.edge_residuals()[0, 0] == pytest.approx(n_tokens * (0.999**2 - 1), rel=0.01)


@pytest.mark.parametrize("score", [31, -31, np.inf, np.nan])
def test_wide_transition_scores_are_left_to_the_lattice(score):
    scores = np.zeros((1, 3, 3), np.float32)
    scores[0, 1, 2] = score
    assert TransitionWeights.of(scores) is None


def test_a_beam_takes_transition_scores_of_any_range():
    problem = Problem(70, 1, 2, 1)
    problem.scores[0, :, np.setdiff1d(np.arange(70), problem.tags.values)] = -200
    for ours, exact in zip(problem.fast(), problem.exact(), strict=True):
        assert_allclose(ours, exact, rtol=1e-3, atol=0.05)


def test_a_fit_with_a_beam_is_like_an_exact_one_on_any_number_of_threads(monkeypatch):
    X, y = noisy_corpus(300, n_tags=80)
    monkeypatch.setattr(constants, "SHARDS_DOUBLE_AT", (1,))
    one, two = (CRFTagger(max_iter=40, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_same(one.transitions_, two.transitions_)
    monkeypatch.setattr(chain_loss, "MAX_EXACT_TAGS", 80)
    exact = CRFTagger(max_iter=40).fit(X, y)
    assert one.loss_curve_[-1] != exact.loss_curve_[-1]
    assert one.log_proba(X, y).sum() == pytest.approx(exact.log_proba(X, y).sum(), rel=0.05)
