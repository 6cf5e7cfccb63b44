"""The CRF's loss, gradient, optimum and ways of training."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from sklm import CMMTagger, CRFSuiteTagger, CRFTagger, HMMTagger
from sklm._core import cpu, lattice
from sklm.features import Bias, DigitRatio, Length, Lower, Position, Token
from sklm.io import read_conllu
from sklm.tagging._linear import chain_loss, constants, objective, optimize, solvers, state_scores
from tests.support.compare import assert_same
from tests.support.corpora import TAGS, TEXTS, noisy_corpus

FEATURES = Bias() + Token().at(-1, 0) + DigitRatio() + Position(1)
WORDS, LABELS = noisy_corpus(40)
FRAME = pd.DataFrame({"tokens": WORDS, "country": ["US", "BE", None, "US"] * 10})
PARTLY = [[None if i % 3 == 1 else tag for i, tag in enumerate(row)] for row in LABELS]
WEIGHTS = np.arange(40) % 4 * 0.75


def exact(**settings):
    return CRFTagger(**{"features": FEATURES, "c1": 0, "c2": 0.5, "tol": 0, **settings})


def marginals(tagger, X=WORDS):
    return np.vstack(tagger.predict_proba(X))


@pytest.fixture(params=cpu.supported_instruction_sets())
def instruction_set(request, monkeypatch):
    for module, name, kernels in (
        (chain_loss, "lane_kernels", "sklm.tagging._linear._lane_kernels"),
        (chain_loss, "loss_kernels", "sklm.tagging._linear._loss_kernels"),
        (objective, "product_kernels", "sklm.tagging._linear._product_kernels"),
        (state_scores, "product_kernels", "sklm.tagging._linear._product_kernels"),
        (solvers, "solver_kernels", "sklm.tagging._linear._solver_kernels"),
        (lattice, "_lattice", "sklm._core._lattice"),
    ):
        monkeypatch.setattr(module, name, cpu.load_kernels(kernels, request.param))


PROBLEMS = {
    "plain": (exact(), WORDS, LABELS, None),
    "sparse": (exact(all_possible_states=False), WORDS, LABELS, None),
    "context": (exact(), FRAME, LABELS, None),
    "edge features": (exact(edge_features=Length() + DigitRatio()), WORDS, LABELS, None),
    "weights": (exact(), WORDS, LABELS, WEIGHTS),
    "partly labelled": (exact(), WORDS, PARTLY, None),
    "all at once": (exact(edge_features=Token().at(-1)), FRAME, PARTLY, WEIGHTS),
    "many tags": (exact(), *noisy_corpus(40, n_tags=19), None),
    "softmax": (CMMTagger(features=FEATURES), FRAME, LABELS, WEIGHTS),
}


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("name", PROBLEMS)
def test_gradient_by_finite_differences(name, monkeypatch):
    tagger, *problem = PROBLEMS[name]
    calls, solve = [], optimize.lbfgs
    monkeypatch.setattr(optimize, "lbfgs", lambda *args: calls.append(args) or solve(*args))
    tagger.set_params(max_iter=1).fit(*problem)
    loss = calls[0][0]
    is_weight = np.concatenate(  # and not the padding of a row, which stays 0
        [layout.columns < layout.n_columns for layout in loss.layouts]
    )

    rng, step = np.random.default_rng(0), 1 / 128
    x = rng.normal(0, 0.5, len(is_weight)).astype(np.float32) * is_weight
    gradient = loss(x)[1].copy()
    used = np.flatnonzero(is_weight)
    assert not gradient[~is_weight].any()
    axes = [np.arange(len(x)) == i for i in used[np.linspace(0, len(used) - 1, 20).astype(int)]]
    for direction in (*axes, *rng.choice([-0.25, 0.25], (5, len(x))) * is_weight):
        change = (step * direction).astype(np.float32)
        slope = (loss(x + change)[0] - loss(x - change)[0]) / (2 * step)
        assert gradient @ direction == pytest.approx(slope, rel=1e-3, abs=2e-3)


def test_the_loss_sums_over_the_ways_to_fill_in_missing_tags():
    X, y, weights = TEXTS[:4], [[None, *row[1:-1], None] for row in TAGS[:3]] + TAGS[3:4], [2] * 4
    y[0] = TAGS[0]
    tagger = exact(c2=0, max_iter=2, edge_features=Length()).fit(X, y, weights)
    expected = 0
    for text, tags in zip(X, y, strict=True):
        paths = list(product(*("DNV" if tag is None else tag for tag in tags)))
        expected -= 2 * logsumexp(tagger.log_proba([text] * len(paths), paths))
    assert tagger.loss_curve_[-1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("c1", "c2"), [(0, 0.5), (0.3, 0.1)])
@pytest.mark.parametrize("dense", [False, True])
def test_the_optimum_is_that_of_crfsuite(c1, c2, dense):
    settings = {"c1": c1, "c2": c2, "max_iter": 500, "all_possible_states": dense}
    ours = exact(**settings).fit(WORDS, LABELS)
    options = {"epsilon": 1e-8, "delta": 1e-10}
    theirs = CRFSuiteTagger(FEATURES, options=options, **settings).fit(WORDS, LABELS)
    assert ours.loss_curve_[-1] == pytest.approx(theirs.loss_curve_[-1], rel=1e-5)
    assert_allclose(ours.transitions_, theirs.transitions_, atol=0.01)
    assert_allclose(marginals(ours), marginals(theirs), atol=3e-3)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("c1", [0, 0.3])
def test_a_history_in_half_precision_leads_to_the_same_optimum(c1, monkeypatch):
    full = exact(c1=c1, max_iter=500).fit(WORDS, LABELS).loss_curve_
    monkeypatch.setattr(solvers, "HALF_PRECISION_ABOVE", 0)
    half = exact(c1=c1, max_iter=500).fit(WORDS, LABELS).loss_curve_
    assert half[5] != full[5]
    assert_allclose(half[:10], full[:10], rtol=0.01)
    assert half[-1] == pytest.approx(full[-1], rel=1e-5)


@pytest.mark.parametrize("name", ["plain", "all at once", "softmax"])
def test_caching_shared_rows_changes_no_result(name, monkeypatch):
    tagger, *problem = PROBLEMS[name]
    curves = []
    for cost in (0, 1, 1e9):  # every shared row, some, and none
        monkeypatch.setattr(state_scores, "CACHED_ROW_COST", cost)
        curves.append(tagger.set_params(max_iter=4).fit(*problem).loss_curve_)
    assert_allclose(curves[1:], curves[:-1], rtol=1e-5)


def test_l1_sets_weights_to_zero():
    sizes = [exact(c1=c1, max_iter=30).fit(WORDS, LABELS).n_weights_ for c1 in (0, 0.5, 1e4)]
    assert sizes[0] > sizes[1] > sizes[2] == 0


def test_adagrad_nears_the_optimum():
    online = exact(c1=0.1, solver="adagrad", max_iter=40, random_state=0).fit(WORDS, LABELS)
    assert np.abs(marginals(online) - marginals(exact(c1=0.1).fit(WORDS, LABELS))).mean() < 0.02


@pytest.mark.parametrize("cls", [CRFTagger, CMMTagger])
def test_training_is_the_same_on_any_number_of_threads(cls, monkeypatch):
    monkeypatch.setattr(objective, "_CHUNK_SIZE", 512)
    monkeypatch.setattr(objective, "_MAX_SHARED_ROWS", 1)
    monkeypatch.setattr(constants, "SHARDS_DOUBLE_AT", (1, 2))
    monkeypatch.setattr(solvers, "_TASK_SIZE", 500)
    one, *others = (cls(max_iter=5, n_jobs=n).fit(FRAME, LABELS, WEIGHTS) for n in (1, 2, 3))
    for other in others:
        assert_same(other.loss_curve_, one.loss_curve_)
        assert_same(marginals(other, FRAME), marginals(one, FRAME))
    monkeypatch.undo()
    whole = cls(max_iter=5).fit(FRAME, LABELS, WEIGHTS)
    assert_allclose(whole.loss_curve_, one.loss_curve_, rtol=1e-4)


@pytest.mark.parametrize("cls", [CRFTagger, CMMTagger, CRFSuiteTagger])
def test_weights_equal_repetition(cls):
    counts = np.arange(40) % 3
    rows = np.arange(40).repeat(counts)
    settings = {"features": FEATURES, "c1": 0, "c2": 1}
    weighted = cls(**settings).fit(FRAME, LABELS, counts)
    repeated = cls(**settings).fit(FRAME.iloc[rows], [LABELS[row] for row in rows])
    assert_allclose(marginals(weighted, FRAME), marginals(repeated, FRAME), atol=3e-3)


def test_a_large_loss_keeps_growing():
    X, y = [["x"]] * 2002, [["a"], ["b"]] * 1001
    tagger = exact(features=Token(), c2=0, max_iter=1)
    losses = [
        tagger.fit([*X, "y"], [*y, ["a"]], [2.0**28] * 2 + [weight] * 2000 + [1]).loss_curve_[-1]
        for weight in (1, 2)
    ]
    assert losses[1] - losses[0] == pytest.approx(2000 * np.log(2), rel=0.05)


def test_a_sequence_without_tags_teaches_nothing():
    tagger = exact().fit([*WORDS, ["w1", "w2"]], [*LABELS, [None, None]])
    assert_allclose(marginals(tagger), marginals(exact().fit(WORDS, LABELS)), atol=2e-3)
    with pytest.raises(ValueError, match="has a tag"):
        exact().fit(["a b"], [[None, None]])


def test_warm_start_goes_on_from_the_last_fit():
    tagger = exact(max_iter=3, warm_start=True)
    first, second = (tagger.fit(FRAME, LABELS).loss_curve_ for _ in range(2))
    assert second[0] < first[-1] < first[0]
    tagger.set_params(max_iter=100).fit(FRAME, LABELS)
    assert_allclose(marginals(tagger), marginals(exact().fit(FRAME, LABELS)), atol=3e-3)


@pytest.mark.parametrize("solver", ["lbfgs", "adagrad"])
def test_early_stopping_keeps_the_best_weights(solver):
    X, y = noisy_corpus(20, seed=1)
    tagger = CRFTagger(c1=0, c2=0, tol=0, early_stopping=True, n_iter_no_change=3, solver=solver)
    curve = tagger.set_params(random_state=0).fit(WORDS, LABELS, X_val=X, y_val=y).validation_curve_
    assert tagger.n_iter_ == len(curve) == curve.argmin() + 4
    assert -tagger.log_proba(X, y).sum() == pytest.approx(curve.min(), rel=1e-4)


def test_early_stopping_can_hold_out_its_own_sequences():
    tagger = exact(c2=0, early_stopping=True, validation_fraction=0.3, random_state=0)
    first, second = (tagger.fit(FRAME, LABELS).validation_curve_ for _ in range(2))
    assert 0 < len(first) < tagger.max_iter
    assert_same(first, second)
    with pytest.raises(ValueError, match="leaves none"):
        tagger.fit(["a"], [["A"]])
    with pytest.raises(ValueError, match="early_stopping=True"):
        exact().fit(TEXTS, TAGS, X_val=TEXTS, y_val=TAGS)


def test_held_out_sequences_may_have_new_words_and_tags():
    tagger = exact(early_stopping=True).fit(TEXTS, TAGS, X_val=["the yak"], y_val=[["D", "X"]])
    assert tagger.classes_.tolist() == ["D", "N", "V"]
    assert np.isfinite(tagger.validation_curve_).all()


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_partial_fit_admits_new_words_and_tags(first):
    tagger = getattr(CRFTagger(random_state=0), first)(["red"], [["COLOR"]])
    tagger.partial_fit(["oak"], [["TREE"]])
    assert tagger.classes_.tolist() == ["COLOR", "TREE"]
    assert tagger.predict(["red", "oak"]).tolist() == [["COLOR"], ["TREE"]]


def test_partial_fit_keeps_old_weights_when_a_new_tag_sorts_first():
    tagger = CRFTagger(random_state=0).fit(TEXTS, TAGS)
    for _ in range(5):
        tagger.partial_fit(["wow !"], [["A", "Z"]])
    assert tagger.predict([*TEXTS, "wow !"]).tolist() == [*TAGS, ["A", "Z"]]
    expected = marginals(tagger, TEXTS)
    assert_same(marginals(tagger.partial_fit([], []), TEXTS), expected)


@pytest.mark.parametrize("column", ["country", "language"])
def test_context_changes_the_transitions(column):
    X = pd.DataFrame({"text": "x x", column: ["same", "same", "other", "other"] * 50})
    tagger = CRFTagger().fit(X, [list(tags) for tags in ("AA", "BB", "AB", "BA")] * 50)
    equal = np.exp(tagger.log_proba(X[:4], ["A A".split(), "B B".split()] * 2)).reshape(2, 2)
    assert_allclose(equal.sum(axis=1), [1, 0], atol=0.03)
    same, other = (tagger.transitions_given({column: value}) for value in ("same", "other"))
    assert same[0, 0] - same[0, 1] > 1 > -1 > other[0, 0] - other[0, 1]


def test_edge_features_let_a_token_decide_the_transition():
    X = ["x same", "x same", "x other", "x other"] * 20
    y = [list(tags) for tags in ("AA", "BB", "AB", "BA")] * 20
    for edges, expected in ((None, 0.25), (Lower(), 0.5)):
        tagger = CRFTagger(Lower(), edge_features=edges).fit(X, y)
        assert_allclose(np.exp(tagger.log_proba(X[:4], y[:4])), expected, atol=0.03)


def test_accuracy_on_english(data):
    X, y = read_conllu(data / "ud-ewt" / "en_ewt-ud-dev.conllu.gz")
    train, test = (X[::2], y[::2]), (X[1::2], y[1::2])
    floor = max(HMMTagger().fit(*train).score(*test), 0.88)
    for cls in (CRFTagger, CMMTagger):
        assert cls().fit(*train).score(*test) > floor


def test_score_counts_only_tagged_tokens():
    tagger = CRFTagger().fit(["a b c"], [["x", "y", "z"]])
    assert tagger.score(["a b c", "a"], [["x", None, "y"], [None]]) == 0.5
    with pytest.raises(ValueError, match="nothing to score"):
        tagger.score(["a"], [[None]])


@pytest.mark.parametrize(
    ("y_val", "message"), [([["d"]], "none of the tags"), ([["D", "N"]], "In X_val and y_val")]
)
def test_bad_held_out_data_is_named(y_val, message):
    with pytest.raises(ValueError, match=message):
        CRFTagger(early_stopping=True).fit(TEXTS, TAGS, X_val=["the"], y_val=y_val)


def test_a_stored_curve_cannot_replace_another_attribute():
    model = CRFTagger(max_iter=1).fit(TEXTS, TAGS)._model
    with pytest.raises(ValueError, match="curve"):
        type(model).from_state(model.to_state() | {"curves": {"classes_": np.zeros(3)}})


@pytest.mark.parametrize("cls", [CRFTagger, CMMTagger])
def test_long_calls_give_the_same_result_in_their_own_thread(cls, monkeypatch):
    expected = cls(max_iter=3).fit(FRAME, LABELS, WEIGHTS).loss_curve_
    monkeypatch.setattr("sklm._core.threads._LONG_CALL", 0)
    assert_same(cls(max_iter=3).fit(FRAME, LABELS, WEIGHTS).loss_curve_, expected)
