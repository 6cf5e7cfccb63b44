"""The lattice engine against the enumeration of all paths, on each instruction set."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklm._core import lattice as engine
from sklm._core.arrays import Ragged
from sklm._core.cpu import load_kernels, supported_instruction_sets
from sklm._core.lattice import Lattice, Transitions
from sklm.text._spans import Scheme
from tests.support.spans import spans_of

SCORES = {
    "ordinary": lambda rng, shape: rng.normal(0, 2, shape),
    "forbidden": lambda rng, shape: np.where(rng.random(shape) < 0.3, -np.inf, rng.random(shape)),
    "ties": lambda rng, shape: rng.integers(0, 2, shape).astype(float),
    "subnormal": lambda rng, shape: rng.normal(0, 1, shape) - 365 * rng.integers(0, 3, shape),
    "extreme": lambda rng, shape: rng.normal(0, 1, shape) + 900 * rng.integers(-1, 2, shape),
}
# Tag counts on both sides of the vector widths, with lengths that can still be enumerated.
LENGTHS = {1: [2, 0, 1], 2: [0, 5, 1, 0], 4: [3, 0, 1, 4], 7: [2, 3], 8: [1, 2], 17: [2, 0, 1]}
STRUCTURES = ["first order", "second order", "per step"]


@pytest.fixture(autouse=True, params=supported_instruction_sets())
def _instruction_set(request, monkeypatch):
    for name in ("_lattice", "_viterbi"):
        monkeypatch.setattr(engine, name, load_kernels(f"sklm._core.{name}", request.param))


def random_lattice(structure, scores, n_tags, lengths):
    """Return a lattice, and for each sequence the score of every possible path."""
    rng, draw, size = np.random.default_rng(n_tags), SCORES[scores], n_tags + 1
    emissions = Ragged.from_lengths(draw(rng, (sum(lengths), n_tags)), lengths)
    matrices = draw(rng, (3 if structure == "per step" else 1, size, size))
    matrix_ids = rng.integers(len(matrices), size=sum(lengths) + len(lengths), dtype=np.int32)
    transitions, after_pair = Transitions.first_order(matrices), {}
    if structure == "second order":
        pairs = rng.permutation(list(product(range(size), range(n_tags))))[: size * n_tags // 2]
        rows = draw(rng, (len(pairs), size))
        transitions = Transitions.second_order(matrices[0], pairs.astype(np.int32), rows)
        after_pair = dict(zip(map(tuple, pairs.tolist()), rows, strict=True))

    def score(path, local, chosen):
        tags = (n_tags, n_tags, *path, n_tags)
        total = sum(local[i, tag] for i, tag in enumerate(path))
        for i, matrix in enumerate(chosen):
            total += after_pair.get(tags[i : i + 2], matrices[matrix, tags[i + 1]])[tags[i + 2]]
        return total

    truth = []
    choices = Ragged(matrix_ids, emissions.widened_offsets(1)).lists()
    for local, chosen in zip(emissions.arrays(), choices, strict=True):
        paths = product(range(n_tags), repeat=len(local))
        truth.append({path: score(path, local, chosen) for path in paths})
    lattice = Lattice(*emissions, transitions, matrix_ids if structure == "per step" else None)
    return lattice, [{path: s for path, s in each.items() if s > -np.inf} for each in truth]


def log_total(scores):
    return np.logaddexp.reduce(list(scores), initial=-np.inf)


def assert_decodes(lattice, truth):
    k, n_tags = 20, lattice.transitions.n_tags
    best, best_scores = lattice.best_paths()
    marginals, log_z = lattice.marginals()
    ranked, ranked_scores = lattice.ranked_paths(k)
    for row, paths in enumerate(truth):
        top = sorted(paths.values(), reverse=True)[:k]
        found = [tuple(path) for path in ranked.rows(*ranked_scores.offsets[row : row + 2]).lists()]
        assert len(set(found)) == len(top)
        assert ranked_scores.lists()[row] == pytest.approx(top)
        assert [paths[path] for path in found] == pytest.approx(top)
        assert log_z[row] == pytest.approx(log_total(paths.values()), rel=1e-11, abs=1e-9)
        assert best_scores[row] == pytest.approx(max(top, default=-np.inf))
        if paths:
            assert paths[tuple(best.lists()[row])] == pytest.approx(top[0])
            assert lattice.path_scores(best.values)[row] == pytest.approx(top[0])
            assert found[0] == tuple(best.lists()[row])
            expected = np.zeros((len(found[0]), n_tags))
            for path, score in paths.items():
                expected[range(len(path)), path] += np.exp(score - log_z[row])
            assert_allclose(marginals.arrays()[row], expected, atol=1e-9)


@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize("structure", STRUCTURES)
def test_decoding(structure, scores):
    for n_tags, lengths in LENGTHS.items():
        assert_decodes(*random_lattice(structure, scores, n_tags, lengths))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_constraints_and_pins(structure):
    lattice, truth = random_lattice(structure, "ordinary", 3, [4, 0, 3, 2])
    allowed = np.ones((4, 4), bool)
    allowed[[0, 1, 3, 2], [1, 1, 2, 3]] = False
    pins = Ragged(np.array([-1, 2, -1, -1, -1, -1, -1, 1, 1], np.int32), lattice.offsets)

    def keeps(path, own):
        return all(allowed[step] for step in pairwise((3, *path, 3))) and all(
            pin in (-1, tag) for pin, tag in zip(own, path, strict=True)
        )

    kept = [
        {path: score for path, score in paths.items() if keeps(path, own)}
        for paths, own in zip(truth, pins.lists(), strict=True)
    ]
    assert not kept[-1]
    assert_decodes(lattice.restricted(allowed).pinned(pins.values), kept)


@pytest.mark.parametrize("scores", ["ordinary", "forbidden", "extreme"])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_span_probabilities(structure, scores):
    tags = ["B-x", "I-x", "O", "y"]
    scheme = Scheme(tags)
    lattice, truth = random_lattice(structure, scores, len(tags), [4, 0, 1, 3])
    expected = {}
    for first, paths in zip(lattice.offsets[:-1], truth, strict=True):
        log_z = log_total(paths.values())
        for path, score in paths.items():
            for label, start, stop in spans_of([tags[tag] for tag in path]):
                span = (first + start, first + stop, scheme.names.index(label))
                expected[span] = expected.get(span, 0) + np.exp(score - log_z)
    starts, stops, labels = np.array(sorted(expected)).T.copy()
    found = lattice.span_probabilities(
        starts, stops, labels.astype(np.int32), scheme.labels, scheme.joins
    )
    assert_allclose(found, [expected[span] for span in sorted(expected)], atol=1e-9)


@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize("n_matrices", [1, 3])
def test_pruning_keeps_the_path_and_the_score_of_the_full_search(n_matrices, scores):
    rng, draw = np.random.default_rng(0), SCORES[scores]
    for n_tags in (1, 3, 7, 8, 63, 64, 65, 130):
        lengths = rng.integers(12, size=23)
        emissions = Ragged.from_lengths(3 * draw(rng, (lengths.sum(), n_tags)), lengths)
        transitions = Transitions.first_order(draw(rng, (n_matrices, n_tags + 1, n_tags + 1)))
        steps = rng.integers(n_matrices, size=lengths.sum() + len(lengths), dtype=np.int32)
        lattice = Lattice(*emissions, transitions, steps)
        assert lattice.shares_matrices
        paths, totals = lattice.best_paths()
        expected, expected_totals = engine._lattice.Decoder(lattice, False).best_paths()
        possible = (totals > -np.inf).repeat(lengths)
        assert totals.tolist() == expected_totals.tolist()
        assert paths.values[possible].tolist() == expected[possible].tolist()


@pytest.mark.parametrize(("evidence", "gives_up"), [(0.01, True), (30, False)])
def test_the_full_search_takes_over_where_most_paths_survive(evidence, gives_up):
    emissions = np.random.default_rng(0).normal(0, evidence, (1000, 20))
    lattice = Lattice(emissions, np.array([0, 1000]), Transitions.first_order(5 * np.eye(21)))
    assert (engine._viterbi.PrunedViterbi(lattice).best_paths() is None) == gives_up
    expected, _ = engine._lattice.Decoder(lattice, False).best_paths()
    assert lattice.best_paths()[0].values.tolist() == expected.tolist()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_score_that_is_no_number_leaves_the_tags_in_range(value):
    emissions = np.random.default_rng(0).normal(size=(9, 3))
    emissions[4] = value
    lattice = Lattice(emissions, np.array([0, 3, 6, 9]), Transitions.first_order(np.zeros((4, 4))))
    paths, totals = lattice.best_paths()
    assert np.isfinite(totals).tolist() == [True, False, True]
    assert paths.lists()[::2] == emissions.argmax(axis=1).reshape(3, 3)[::2].tolist()
    assert set(paths.values) <= {0, 1, 2}


def test_a_long_sequence_neither_underflows_nor_drifts():
    # With no transition scores, the tokens are independent.
    emissions = np.random.default_rng(0).normal(-30, 3, (20_000, 5))
    lattice = Lattice(emissions, np.array([0, 20_000]), Transitions.first_order(np.zeros((6, 6))))
    totals = np.logaddexp.reduce(emissions, axis=1)
    marginals, log_z = lattice.marginals()
    assert_allclose(log_z, totals.sum(), rtol=1e-12)
    assert_allclose(marginals.values, np.exp(emissions - totals[:, None]), atol=1e-9)
    assert (lattice.best_paths()[0].values == emissions.argmax(axis=1)).all()


def test_a_path_that_underflows_early_can_win_late():
    # Tags never change. The second falls behind by a factor of exp(-1000), then overtakes.
    emissions = np.array([[0, -50.0]] * 20 + [[-50.0, 0]] * 21)
    scores = np.array([[0, -np.inf, 0], [-np.inf, 0, 0], [0, 0, 0]])
    lattice = Lattice(emissions, np.array([0, 41]), Transitions.first_order(scores))
    marginals, log_z = lattice.marginals()
    assert_allclose(log_z, -1000)
    assert_allclose(marginals.values[:, 1], 1)


@pytest.mark.parametrize("lengths", [[], [0, 0]], ids=repr)
def test_a_batch_without_tokens(lengths):
    lattice, truth = random_lattice("first order", "ordinary", 3, lengths)
    assert len(lattice.marginals()[1]) == len(lengths)
    assert_decodes(lattice, truth)


def test_arrays_that_do_not_fit_are_refused():
    transitions, offsets = Transitions.first_order(np.zeros((3, 3))), np.array([0, 2])
    with pytest.raises(ValueError, match="emissions"):
        Lattice(np.zeros((2, 3)), offsets, transitions)
    for matrix_ids in ([0, 0], [0, 0, 1], [0, -1, 0]):
        with pytest.raises(ValueError, match="matrix ids"):
            Lattice(np.zeros((2, 2)), offsets, transitions, np.array(matrix_ids, np.int32))
