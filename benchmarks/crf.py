"""CRF and CMM taggers of UD English EWT beside sklearn-crfsuite. Quality is UPOS test accuracy."""

from dataclasses import replace
from functools import partial

from benchmarks import crfsuite_peer
from benchmarks.corpora import accuracy, ud_ewt
from benchmarks.harness import Report, Result, race, timed


def sklm_fits(name: str, n_jobs: int) -> Result:
    import sklm

    train, (X, y) = ud_ewt("train"), ud_ewt("test")
    seconds, tagger = timed(lambda: getattr(sklm, name)(n_jobs=n_jobs).fit(*train))
    tagging, predicted = timed(lambda: tagger.predict(X), 20)
    return Result(seconds, accuracy(y, predicted), {"tagging": tagging})


def crfsuite_fits() -> Result:
    import sklearn_crfsuite  # noqa: F401  # its import is no part of the job

    (train_X, train_y), (X, y) = ud_ewt("train"), ud_ewt("test")
    features = crfsuite_peer.features
    seconds, crf = timed(lambda: crfsuite_peer.fit(list(map(features, train_X)), train_y))
    tagging, predicted = timed(lambda: [crf.predict_single(features(row)) for row in X], 5)
    return Result(seconds, accuracy(y, predicted), {"tagging": tagging})


def main() -> None:
    report = Report(__doc__)
    settings = (("CRFTagger", 1), ("CRFTagger", 2), ("CMMTagger", 1))
    results = race(crfsuite_fits, *(partial(sklm_fits, *each) for each in settings), rounds=1)
    names = ("sklm CRF", "sklm CRF, 2 threads", "sklm CMM")
    theirs, one, two, cmm = results
    report.compare("fit", "sklearn-crfsuite", theirs, dict(zip(names, results[1:], strict=True)))
    peer, *ours = (replace(result, seconds=result.extra["tagging"]) for result in results)
    report.compare("tagging", "sklearn-crfsuite", peer, dict(zip(names, ours, strict=True)))
    report.at_least("CRF accuracy", one.quality, 94.8)
    report.at_least("CMM accuracy", cmm.quality, 94.0)
    report.at_least("CRF fit, speed / peer", theirs.seconds / one.seconds, 5)
    report.at_least("CRF fit, 2 threads, speed / peer", theirs.seconds / two.seconds, 8)
    report.at_most("CRF fit, peak memory / peer", max(one.peak_mb, two.peak_mb) / theirs.peak_mb, 1)
    report.at_least("CRF tagging, speed / peer", peer.seconds / ours[0].seconds, 15)
    report.show()
