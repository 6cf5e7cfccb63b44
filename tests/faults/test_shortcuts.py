"""On random input, each kernel that takes a shortcut agrees with the long way."""

import pickle

import numpy as np
import pytest

from sklm import EntitySpotter, HMMTagger, Tokenizer
from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ragged
from sklm._core.cpu import load_kernels, supported_instruction_sets
from sklm.spotting._entities import grammars
from sklm.spotting._profile import ssv_filter
from sklm.spotting._profile.ssv_filter import HIGHEST, LOWEST, SATURATED, UNIT, SSVFilter
from sklm.tagging._hmm import pruning
from sklm.text._batches import Batch
from sklm.text._tokenizer import make_splitter
from tests.faults.damage import odd_text, showing, trials

pytestmark = pytest.mark.fuzz


def best_segment(units, row):
    segments, best = np.zeros(units.shape[1]), 0
    for token in row:
        segments = np.maximum(np.append(0, segments[:-1]) + units[token], 0)
        best = max(best, segments.max())
    return best * UNIT if best < SATURATED else np.inf


@pytest.mark.parametrize("build", supported_instruction_sets())
def test_the_filter_scores_the_best_segment(build, monkeypatch):
    kernels = load_kernels("sklm.spotting._profile._ssv_kernels", build)
    monkeypatch.setattr(ssv_filter, "kernels", kernels)
    seen = []
    for trial in trials(20, "ssv"):
        rng = np.random.default_rng(trial.getrandbits(32))
        length = trial.choice([1, 7, 119, 120, 121, 128, 248, 300])  # around the edges of bands
        spread = trial.choice([3, 10, 40])
        units = np.rint(rng.normal(-0.6 * spread, spread, (5, length)))
        lengths = [0, 1, 128, *rng.integers(400, size=3)]
        rows = Ragged.from_lengths(rng.integers(5, size=sum(lengths), dtype=np.int32), lengths)
        expected = [best_segment(units.clip(LOWEST, HIGHEST), row) for row in rows.arrays()]
        assert SSVFilter.build(units * UNIT).scan(rows).tolist() == expected
        seen += expected
    assert 0 < np.isinf(seen).mean() < 0.5


def corpus(rng, n_tags, n_rows):
    """Return words that have a few likely tags each, and tags that mostly count upward."""
    y = [(rng.integers(3, size=n).cumsum() % n_tags).tolist() for n in rng.integers(9, size=n_rows)]
    X = [[f"w{2 * tag + rng.zipf(1.6)}" for tag in row] for row in y]
    return X, y


@pytest.mark.parametrize("n_tags", [1, 4, 5, 23])
def test_the_best_paths_are_those_of_the_full_lattice(n_tags, monkeypatch):
    monkeypatch.setattr(pruning, "MAX_KEPT_SHARE", 1)
    for trial in trials(8, n_tags):
        rng = np.random.default_rng(trial.getrandbits(32))
        options = {
            "alpha": trial.choice([0, 0.1, 1e6]),
            "word_smoothing": trial.choice([0, 0.5, 100]),
        }
        model = HMMTagger(**options).fit(*corpus(rng, n_tags, trial.choice([10, 300])))._fitted()
        batch, splitter, novel = (
            Batch((*corpus(rng, n_tags, 60)[0],), 0),
            make_splitter("word"),
            Vocabulary(),
        )
        ids = splitter.encode(batch, model.counts.vocabulary, novel)
        paths, scores = model.pruned_decoder.best_paths(ids, novel)
        expected, expected_scores = model.lattice(batch, splitter).best_paths()
        assert scores.tolist() == expected_scores.tolist()
        possible = scores > -np.inf
        assert paths.select(possible).lists() == expected.select(possible).lists()


@pytest.mark.parametrize("kind", ["word", "whitespace", "char"])
@pytest.mark.parametrize("casefold", [False, True])
def test_chosen_tokens_are_located_as_all_are(kind, casefold):
    splitter = make_splitter(Tokenizer(kind, casefold=casefold))
    for rng in trials(10, kind):
        rows = (odd_text(rng), ["a", "bc"], "", "It's 3.5 É’s", odd_text(rng))
        chosen = [
            (row, token, *edges)
            for row in range(len(rows))
            for token, edges in enumerate(splitter.locate_row(rows[row])[1])
            if rng.random() < 0.5
        ]
        owners, tokens, *expected = np.array(chosen, np.int64).reshape(-1, 4).T.copy()
        with showing(rows):
            assert np.array_equal(splitter.locate_tokens(rows, owners, tokens).T, expected)


@pytest.mark.parametrize("casefold", [False, True])
def test_bounding_the_odds_changes_no_span_and_no_confidence(casefold, monkeypatch):
    words = "the of and a park , . ( 4 12 S9 iPhone A Zion Big Basin State National Park".split()

    def phrases(rng, n, longest):
        return [" ".join(rng.choices(words, k=rng.randint(1, longest))) for _ in range(n)]

    for rng in trials(8, casefold):
        names = {label: phrases(rng, rng.choice([3, 40]), 4) for label in range(rng.randint(1, 3))}
        spotter = EntitySpotter(
            prior=rng.choice([1e-5, 0.01, 1]),
            max_length=rng.choice([4, 32]),
            tokenizer=Tokenizer(casefold=casefold),
        ).fit(names, rng.choice([None, phrases(rng, 30, 20)]))
        texts = [*phrases(rng, 200, 12), odd_text(rng), "", *names[0]]
        found = spotter.predict(texts).tolist()
        with monkeypatch.context() as patch, showing(names):
            patch.setattr(grammars, "_MAX_TABULATED_STEPS", 0)
            assert any(found)
            assert found == pickle.loads(pickle.dumps(spotter)).predict(texts).tolist()


def test_a_listed_name_is_spotted_amid_any_text():
    names = ["Zion National Park", "Big Basin State Park", "Salt Point State Park"]
    spotter = EntitySpotter().fit({"park": names, "phone": ["iPhone 4"]}, ["we saw it today"])
    for rng in trials(20, "spotter"):
        text = f"{odd_text(rng)} . we saw l'Zion National Park's gate . {odd_text(rng)}"
        with showing(text):
            spans = spotter.predict([odd_text(rng), text])[1]
            assert "Zion National Park" in [text[span.start : span.end] for span in spans]
