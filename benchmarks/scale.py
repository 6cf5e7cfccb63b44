"""Every estimator on a benchmark's data and on ten times as much. Seconds are CPU time.

The larger text is WikiText-2 continued by benchmarks.large_corpus. The larger treebank is ten
copies of UD English EWT, each with its own spellings of the rare words.
"""

import ctypes
import os
import resource
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import large_corpus
from benchmarks.corpora import Sequences, ud_ewt
from benchmarks.harness import Result, data_path, isolated, peak_mb, race, timed
from benchmarks.parks import park_names

TIMES = 10
SHORT = "The old man came back to the city ."
MOST_TIME, MOST_MEMORY = 15, 11  # growth; sorting and the processor's caches add to the time
LEAST_MB = 10  # smaller additions are within the meter's error


class Job(NamedTuple):
    """An estimator's settings, and the shares of the rows that it learns and is applied to."""

    params: dict[str, Any] = {}  # noqa: RUF012
    method: str = "predict"
    fitted: float = 1
    applied: float = 0.1
    inputs: Callable[[list[str]], tuple[Any, ...]] = lambda lines: (lines,)


def nbest_lists(lines: list[str]) -> tuple[Any, ...]:
    return [[" ".join(line.split()[::-1]), line] for line in lines], lines


def parks_and_background(lines: list[str]) -> tuple[Any, ...]:
    return park_names("train"), lines[: len(lines) // 20]


ONE_PASS = {"max_iter": 1, "random_state": 0}
ON_TEXT = {
    "ChainHMM": Job(method="score_samples"),
    "EmbeddingLanguageModel": Job(ONE_PASS, applied=0),
    "EmbeddingVectorizer": Job(ONE_PASS, "transform"),
    "EntitySpotter": Job(applied=0.05, inputs=parks_and_background),
    "IndependentLanguageModel": Job(method="score_samples"),
    "InterpolatedLanguageModel": Job(method="score_samples", fitted=0.25),
    "LanguageDetector": Job(
        inputs=lambda lines: (lines, [i // 500 % 8 for i in range(len(lines))])
    ),
    "MarkovLanguageModel": Job({"ngram": 5}, "score_samples"),
    "PhraseDetector": Job(method="transform"),
    "ProfileHMM": Job(
        {}, "score_samples", inputs=lambda lines: ([x[:60] for x in lines if x[60:]],)
    ),
    "Rescorer": Job(fitted=0.05, applied=0.05, inputs=nbest_lists),
    "SpellingCorrector": Job(applied=0.002),
    "Tokenizer": Job(method="transform"),
}
ON_TREEBANK = {
    "CMMTagger": Job({"max_iter": 5}, applied=1),
    "CRFSuiteTagger": Job({"max_iter": 5}, fitted=0.25),
    "CRFTagger": Job({"max_iter": 5}, applied=1),
    "HMMTagger": Job({"order": 2}, applied=1),
    "TokenFeaturizer": Job(method="transform"),
}


def treebank(times: int) -> tuple[Sequences, Sequences]:
    X, y = ud_ewt("train")
    rare = [word for word, count in Counter(chain(*X)).items() if count == 1]
    for letter in "bcdfghjklm"[: times - 1]:
        respelt = {word: word[0] + letter + word[1:] for word in rare}
        X += [[respelt.get(word, word) for word in row] for row in X[: len(y)]]
    return X, y * times


def cpu_seconds() -> float:
    """Return the time of this process, and of those that it has started, as CRFsuite's."""
    return sum(os.times()[:4])


def run(name: str, times: int, folder: Path) -> Result:
    import sklm

    job, make = (ON_TEXT | ON_TREEBANK)[name], getattr(sklm, name)  # imported before the meters run
    if name in ON_TREEBANK:
        data = treebank(times)
        queries = data[0]
    else:
        queries = (folder / f"{times}.txt").read_text("utf-8").splitlines()
        data = job.inputs(queries)
        queries = data[0] if name == "Rescorer" else queries
    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse memory that counts as taken
    Path("/proc/self/clear_refs").write_text("5")  # the peak so far is that of reading the data
    before, start = peak_mb(), cpu_seconds()
    learnt = (column[: int(job.fitted * len(column))] for column in data)
    estimator = make(**job.params).fit(*learnt)
    getattr(estimator, job.method)(queries[: int(job.applied * len(queries))])
    seconds, memory = cpu_seconds() - start, peak_mb() - before
    memory += resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    short = nbest_lists([SHORT])[0] if name == "Rescorer" else [SHORT]
    call, _ = timed(partial(getattr(estimator, job.method), short), 100 if times == 1 else 1)
    return Result(seconds, extra={"memory": memory, "call": call})


def imports() -> Result:
    """Time importing scikit-learn's base classes, and then a tagger."""
    first, _ = timed(partial(import_module, "sklearn.base"))
    second, _ = timed(lambda: import_module("sklm").CRFTagger)
    return Result(second, extra={"sklearn": first})


def measure(name: str, folder: Path) -> str:
    """Return an estimator's line of the table."""
    small, large = (isolated(partial(run, name, times, folder)) for times in (1, TIMES))
    little, much = small.extra["memory"], large.extra["memory"]
    slower, larger = large.seconds / small.seconds, much / max(little, LEAST_MB)
    verdict = "met" if slower <= MOST_TIME and larger <= MOST_MEMORY else "MISSED"
    return (
        f"{name:<26}{small.seconds:8.2f}{large.seconds:8.1f}{slower:8.1f}"
        f"{little:10.0f}{much:8.0f}{larger:8.1f}{1e6 * small.extra['call']:14.0f}  {verdict}"
    )


def main(names: Iterable[str] = ON_TEXT | ON_TREEBANK) -> None:
    from sklm.io import read_text

    lines = [" ".join(line.split()) for line in read_text(data_path("wikitext-2/train.txt.xz"))]
    lines = list(filter(None, lines))
    print(f"\n{__doc__}\nTargets of growth: {MOST_TIME} for time and {MOST_MEMORY} for memory.")
    (best,) = race(imports)
    share = best.seconds / best.extra["sklearn"]
    print(f"CRFTagger adds {share:.1%} to the time that sklearn takes to import. The target is 5%.")
    print(f"{'seconds':>34}  at {TIMES}x  growth  added MB  at {TIMES}x  growth  one call, µs")
    with tempfile.TemporaryDirectory() as folder:
        for times in (1, TIMES):
            n_tokens = times * sum(line.count(" ") + 1 for line in lines)
            large_corpus.write(Path(folder, f"{times}.txt"), lines, n_tokens)
        for name in sorted(names):
            print(measure(name, Path(folder)), flush=True)
