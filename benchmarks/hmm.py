"""HMM taggers of UD English EWT beside hmmlearn and NLTK. Quality is UPOS test accuracy."""

from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from benchmarks.corpora import accuracy, ud_ewt
from benchmarks.harness import Report, Result, race, timed


def sklm_tags(order: int) -> Result:
    from sklm import HMMTagger

    train, (X, y) = ud_ewt("train"), ud_ewt("test")
    fit_seconds, tagger = timed(lambda: HMMTagger(order).fit(*train))
    seconds, predicted = timed(lambda: tagger.predict(X), 20)
    return Result(seconds, accuracy(y, predicted), {"fit": fit_seconds})


def hmmlearn_tags() -> Result:
    """Viterbi with additive counts, from tokens to tags. Unknown words share one symbol."""
    import numpy as np
    from hmmlearn.hmm import CategoricalHMM

    (train_X, train_y), (X, y) = ud_ewt("train"), ud_ewt("test")
    word_ids = {word: i for i, word in enumerate(dict.fromkeys(chain(*train_X)), 1)}
    tags, tag_ids = np.unique(list(chain(*train_y)), return_inverse=True)
    starts = np.cumsum([0, *map(len, train_y)])[:-1]
    inner = np.setdiff1d(np.arange(len(tag_ids)), starts)

    def estimate(shape: tuple[int, ...], *events: np.ndarray) -> np.ndarray:
        counts = np.full(shape, 0.1)
        np.add.at(counts, events, 1)
        return counts / counts.sum(axis=-1, keepdims=True)

    model = CategoricalHMM(len(tags), n_features=len(word_ids) + 1)
    model.startprob_ = estimate((len(tags),), tag_ids[starts])
    model.transmat_ = estimate((len(tags),) * 2, tag_ids[inner - 1], tag_ids[inner])
    words = np.array([word_ids[word] for word in chain(*train_X)])
    model.emissionprob_ = estimate((len(tags), len(word_ids) + 1), tag_ids, words)

    def predict() -> list[list[str]]:
        lengths = list(map(len, X))
        ids = np.array([word_ids.get(word, 0) for row in X for word in row])
        flat = tags[model.predict(ids[:, None], lengths)].tolist()
        return [flat[start:stop] for start, stop in pairwise(np.cumsum([0, *lengths]).tolist())]

    seconds, predicted = timed(predict, 20)
    return Result(seconds, accuracy(y, predicted))


def tnt_tags() -> Result:
    from nltk.tag.tnt import TnT

    train, (X, y) = ud_ewt("train"), ud_ewt("test")
    tagger = TnT(C=True)
    sentences = [list(zip(*pair, strict=True)) for pair in zip(*train, strict=True)]
    fit_seconds, _ = timed(lambda: tagger.train(sentences))
    seconds, predicted = timed(lambda: [[tag for _, tag in tagger.tag(row)] for row in X], 3)
    return Result(seconds, accuracy(y, predicted), {"fit": fit_seconds})


def main() -> None:
    report = Report(__doc__)
    theirs, ours = race(hmmlearn_tags, partial(sklm_tags, 1))
    report.compare("order 1, tagging", "hmmlearn", theirs, {"sklm": ours})
    report.at_least("order 1 tagging, speed / peer", theirs.seconds / ours.seconds, 4)

    theirs, ours = race(tnt_tags, partial(sklm_tags, 2))
    report.compare("order 2, tagging", "NLTK TnT", theirs, {"sklm": ours})
    theirs, ours = (replace(result, seconds=result.extra["fit"]) for result in (theirs, ours))
    report.compare("order 2, fit", "NLTK TnT", theirs, {"sklm": ours})
    report.at_least("order 2 accuracy", ours.quality, 92.8)
    report.show()
