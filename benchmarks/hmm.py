"""HMM taggers of UD English EWT beside hmmlearn and NLTK. Quality is UPOS test accuracy."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from benchmarks.corpora import accuracy, ud_ewt
from benchmarks.harness import Report, Result, race, timed, timed_for_a_second


def sklm_tags(order: int) -> Result:
    from sklm import HMMTagger

    train, (X, y) = ud_ewt("train"), ud_ewt("test")
    fit_seconds, tagger = timed(lambda: HMMTagger(order).fit(*train))
    seconds, predicted = timed_for_a_second(lambda: tagger.predict(X))
    return Result(seconds, accuracy(y, predicted), {"fit": fit_seconds})


def signature(word: str, suffix: int) -> tuple[bool, bool, str]:
    return word[0].isupper(), any(map(str.isdigit, word)), word[-suffix:].lower()


def hmmlearn_tags(
    split: str = "test", alpha: float = 0.001, rare: int = 3, suffix: int = 2
) -> Result:
    """Viterbi from tokens to tags. The settings were chosen on the development split.

    hmmlearn neither counts tagged text nor knows unknown words, so both are done here: a rare
    word also counts as its signature, which stands in for an unknown word. All sentences are
    joined by a boundary state, which models their ends and spares hmmlearn a call for each.
    """
    import numpy as np
    from hmmlearn.hmm import CategoricalHMM

    (train_X, train_y), (X, y) = ud_ewt("train"), ud_ewt(split)
    frequency, pairs = Counter(chain(*train_X)), Counter()
    for word, tag in zip(chain(*train_X), chain(*train_y), strict=True):
        pairs[word, tag] += 1
        if frequency[word] <= rare:
            pairs[signature(word, suffix), tag] += 1
            pairs[signature(word, suffix)[:2], tag] += 1
    tags = np.array(["", *sorted(set(chain(*train_y)))], object)  # state 0 is the boundary
    tag_ids = {tag: i for i, tag in enumerate(tags)}
    symbols = {symbol: i for i, symbol in enumerate(dict.fromkeys(s for s, _ in pairs), 1)}
    emissions = np.full((len(tags), len(symbols) + 1), alpha)
    emissions[0], emissions[:, 0], emissions[0, 0] = 0, 0, 1
    for (symbol, tag), count in pairs.items():
        emissions[tag_ids[tag], symbols[symbol]] += count
    path = [0, *(tag_ids[tag] for row in train_y for tag in [*row, ""])]
    transitions = np.full((len(tags),) * 2, 0.1)
    np.add.at(transitions, (path[:-1], path[1:]), 1)

    model = CategoricalHMM(len(tags), n_features=len(symbols) + 1)
    model.emissionprob_ = emissions / emissions.sum(axis=1, keepdims=True)
    model.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    model.startprob_ = model.transmat_[0]

    def unknown(word: str) -> int:
        own = signature(word, suffix)
        return symbols.get(own) or symbols[own[:2]]

    def predict() -> list[list[str]]:
        ids = []
        for row in X:
            ids += [symbols.get(word) or unknown(word) for word in row]
            ids.append(0)
        flat = tags[model.predict(np.array(ids)[:, None])].tolist()
        ends = np.cumsum([0, *(len(row) + 1 for row in X)]).tolist()
        return [flat[start : stop - 1] for start, stop in pairwise(ends)]

    seconds, predicted = timed_for_a_second(predict)
    return Result(seconds, accuracy(y, predicted))


def tnt_tags(split: str = "test", beam: int = 10, capitals: bool = True) -> Result:
    """On the development split, this beam is within 0.1 points of the default one, and faster."""
    from nltk.tag.tnt import TnT

    train, (X, y) = ud_ewt("train"), ud_ewt(split)
    tagger = TnT(N=beam, C=capitals)
    sentences = [list(zip(*pair, strict=True)) for pair in zip(*train, strict=True)]
    fit_seconds, _ = timed(lambda: tagger.train(sentences))
    seconds, predicted = timed_for_a_second(
        lambda: [[tag for _, tag in tagger.tag(row)] for row in X]
    )
    return Result(seconds, accuracy(y, predicted), {"fit": fit_seconds})


def main() -> None:
    report = Report(__doc__)
    theirs, ours = race(hmmlearn_tags, partial(sklm_tags, 1))
    report.compare("order 1, tagging", "hmmlearn", theirs, {"sklm": ours})
    report.at_least("order 1 tagging, speed / peer", theirs.seconds / ours.seconds, 10)

    theirs, ours = race(tnt_tags, partial(sklm_tags, 2))
    (wide,) = race(partial(tnt_tags, beam=1000), rounds=1)
    report.compare("order 2, tagging, default beam", "NLTK TnT", wide, {"sklm": ours})
    report.compare("order 2, tagging", "NLTK TnT", theirs, {"sklm": ours})
    theirs, ours = (replace(result, seconds=result.extra["fit"]) for result in (theirs, ours))
    report.compare("order 2, fit", "NLTK TnT", theirs, {"sklm": ours})
    report.at_least("order 2 accuracy", ours.quality, 92.8)
    report.show()
