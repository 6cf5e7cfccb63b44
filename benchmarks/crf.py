"""CRF and CMM taggers of UD English EWT beside sklearn-crfsuite. Quality is UPOS test accuracy."""

# `python -m benchmarks.crf > docs/benchmarks/crf.csv` measures accuracy against time.

import csv
import sys
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.corpora import Sequences, accuracy, ud_ewt
from benchmarks.crfsuite_peer import features, fit, richer_features
from benchmarks.harness import Report, Result, fastest, isolated, race, timed, timed_for_a_second

PASSIVE_AGGRESSIVE = {"algorithm": "pa", "c": 0.01}  # CRFsuite's best on the development split
LBFGS = {"c1": 0.1, "c2": 0.1}


def sklm_fits(name: str, max_iter: int, n_jobs: int = 1, corpus: Any = ud_ewt) -> Result:
    import sklm

    train, tagger = corpus("train"), getattr(sklm, name)(max_iter=max_iter, n_jobs=n_jobs)
    return evaluate(timed(lambda: tagger.fit(*train))[0], tagger.predict, corpus)


def crfsuite_fits(
    settings: dict[str, Any], features: Any, max_iter: int, corpus: Any = ud_ewt
) -> Result:
    import sklearn_crfsuite  # noqa: F401  # its import is no part of the job

    X, y = corpus("train")
    seconds, crf = timed(
        lambda: fit(list(map(features, X)), y, max_iterations=max_iter, **settings)
    )
    return evaluate(seconds, lambda X: [crf.predict_single(features(row)) for row in X], corpus)


def evaluate(seconds: float, predict: Any, corpus: Any) -> Result:
    (dev_X, dev_y), (X, y) = corpus("dev"), corpus("test")
    tagging, predicted = timed_for_a_second(lambda: predict(X))
    extra = {"tagging": tagging, "dev": accuracy(dev_y, predict(dev_X))}
    return Result(seconds, accuracy(y, predicted), extra)


def joined_tags(columns: list[str], split: str) -> tuple[Sequences, Sequences]:
    """Return EWT with several of its columns joined into one tag."""
    from sklm.datasets import fetch_ud_ewt
    from sklm.io import read_conllu

    return read_conllu(fetch_ud_ewt(split).path, tag=columns)


MANY_TAGS = {395: ["upos", "xpos", "feats"], 632: ["xpos", "deprel"]}
CURVES = {
    "sklm CRF": (partial(sklm_fits, "CRFTagger"), (10, 30)),
    "sklm CMM": (partial(sklm_fits, "CMMTagger"), (30,)),
    "CRFsuite PA": (partial(crfsuite_fits, PASSIVE_AGGRESSIVE, features), (2, 6, 10)),
    "CRFsuite PA + richer features": (
        partial(crfsuite_fits, PASSIVE_AGGRESSIVE, richer_features),
        (2, 3, 4, 6),
    ),
    "CRFsuite L-BFGS": (partial(crfsuite_fits, LBFGS, features), (30, 100)),
}


def print_curves(names: list[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["trainer", "iterations", "seconds", "dev", "test", "tagging_ms", "peak_mb"])
    for name in names:
        contestant, counts = CURVES[name]
        for count in counts:
            result = isolated(partial(contestant, count))
            figures = (
                f"{each:.2f}" for each in (result.seconds, result.extra["dev"], result.quality)
            )
            costs = round(1000 * result.extra["tagging"]), round(result.peak_mb)
            writer.writerow([name, count, *figures, *costs])
            sys.stdout.flush()


def compare_many_tags(report: Report, n_tags: int, few_tags: Result) -> None:
    corpus, job = partial(joined_tags, MANY_TAGS[n_tags]), f"{n_tags} tags"
    theirs, crf, cmm = race(
        partial(crfsuite_fits, PASSIVE_AGGRESSIVE, richer_features, 2, corpus),
        partial(sklm_fits, "CRFTagger", 30, 1, corpus),
        partial(sklm_fits, "CMMTagger", 30, 1, corpus),
        rounds=1,
    )
    ours = {"sklm CRF": crf, "sklm CMM": cmm}
    report.compare(f"fit, {job}", "sklearn-crfsuite", theirs, ours)
    tagging = {name: tagging_time(each) for name, each in ours.items()}
    report.compare(f"tagging, {job}", "sklearn-crfsuite", tagging_time(theirs), tagging)
    report.at_most(f"CRF fit, time of {job} / 17", crf.seconds / few_tags.seconds, 20)
    report.at_least(f"CRF fit, {job}, speed / peer", theirs.seconds / crf.seconds, 10)
    report.at_most(f"tagging, {job}, CMM / CRF", cmm.extra["tagging"] / crf.extra["tagging"], 2)


def tagging_time(result: Result) -> Result:
    return replace(result, seconds=result.extra["tagging"])


def main() -> None:
    report = Report(__doc__)
    ours = {
        "sklm CRF": partial(sklm_fits, "CRFTagger", 30),
        "sklm CRF, 2 threads": partial(sklm_fits, "CRFTagger", 30, 2),
        "sklm CRF, 10 iterations": partial(sklm_fits, "CRFTagger", 10),
        "sklm CMM": partial(sklm_fits, "CMMTagger", 30),
    }
    # The first is CRFsuite's fastest way to 94.6% on the development split. The second tags faster.
    peers = (
        partial(crfsuite_fits, PASSIVE_AGGRESSIVE, richer_features, 4),
        partial(crfsuite_fits, PASSIVE_AGGRESSIVE, features, 10),
    )
    rounds = [race(*peers, *ours.values(), rounds=1) for _ in range(3)]
    theirs, usual, *results = fastest(rounds)
    report.compare("fit", "sklearn-crfsuite", theirs, dict(zip(ours, results, strict=True)))
    _, peer, *tagging = fastest([list(map(tagging_time, each)) for each in rounds])
    report.compare("tagging", "sklearn-crfsuite", peer, dict(zip(ours, tagging, strict=True)))
    one, two, short, cmm = results
    report.at_least("CRF accuracy", one.quality, 95.0)
    report.at_least("CMM accuracy", cmm.quality, 94.0)
    report.at_least("CRF fit, speed / peer", theirs.seconds / one.seconds, 8)
    report.at_least("CRF fit, 2 threads, speed / 1 thread", one.seconds / two.seconds, 1.7)
    report.at_least("CRF fit to 94.6%, speed / peer", theirs.seconds / short.seconds, 5)
    report.at_most("CRF fit, peak memory / peer", max(one.peak_mb, two.peak_mb) / usual.peak_mb, 1)
    report.at_least("CRF tagging, speed / peer", peer.seconds / tagging[0].seconds, 30)
    for n_tags in MANY_TAGS:
        compare_many_tags(report, n_tags, one)
    report.show()


if __name__ == "__main__":
    print_curves(sys.argv[1:] or list(CURVES))
