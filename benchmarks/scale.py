"""Every estimator on a benchmark's data and on ten times as much. Seconds are CPU time.

The larger text is WikiText-2 continued by benchmarks.large_corpus. The larger treebank is ten
copies of UD English EWT, each with its own spellings of the rare words.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tabulate import tabulate

from benchmarks import large_corpus
from benchmarks.corpora import Sequences, ud_ewt
from benchmarks.harness import Result, data_path, isolated, peak_mb

TIMES = 10
MOST_TIME, MOST_MEMORY = 15, 11  # growth; sorting and the processor's caches add to the time


class Job(NamedTuple):
    """An estimator's settings, and the shares of the rows that it learns and is applied to."""

    params: dict[str, Any] = {}  # noqa: RUF012
    method: str = "predict"
    fitted: float = 1
    applied: float = 0.1
    inputs: Callable[[list[str]], tuple[Any, ...]] = lambda lines: (lines,)


def nbest_lists(lines: list[str]) -> tuple[Any, ...]:
    return [[" ".join(line.split()[::-1]), line] for line in lines], lines


def first_words(lines: list[str]) -> tuple[Any, ...]:
    return ([" ".join(words) for line in lines if (words := line.split()[:2])],)


ONE_PASS = {"max_iter": 1, "random_state": 0}
ON_TEXT = {
    "ChainHMM": Job(method="score_samples"),
    "EmbeddingLanguageModel": Job(ONE_PASS, applied=0),
    "EmbeddingVectorizer": Job(ONE_PASS, "transform"),
    "EntitySpotter": Job(applied=0.02, inputs=first_words),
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
    "CRFSuiteTagger": Job({"max_iter": 5}, fitted=0.1),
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


def run(name: str, times: int, folder: Path) -> Result:
    import sklm

    job = (ON_TEXT | ON_TREEBANK)[name]
    if name in ON_TREEBANK:
        data = treebank(times)
        queries = data[0]
    else:
        queries = (folder / f"{times}.txt").read_text("utf-8").splitlines()
        data = job.inputs(queries)
        queries = data[0] if name == "Rescorer" else queries
    Path("/proc/self/clear_refs").write_text("5")  # the peak so far is that of reading the data
    before, start = peak_mb(), time.process_time()
    learnt = (column[: int(job.fitted * len(column))] for column in data)
    estimator = getattr(sklm, name)(**job.params).fit(*learnt)
    getattr(estimator, job.method)(queries[: int(job.applied * len(queries))])
    return Result(time.process_time() - start, extra={"memory": peak_mb() - before})


def main() -> None:
    from sklm.io import read_text

    lines = [" ".join(line.split()) for line in read_text(data_path("wikitext-2/train.txt.xz"))]
    lines = list(filter(None, lines))
    print(f"\n{__doc__}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for times in (1, TIMES):
            n_tokens = times * sum(line.count(" ") + 1 for line in lines)
            large_corpus.write(Path(folder, f"{times}.txt"), lines, n_tokens)
        for name in sorted(ON_TEXT | ON_TREEBANK):
            small, large = (isolated(partial(run, name, n, Path(folder))) for n in (1, TIMES))
            memories = small.extra["memory"], large.extra["memory"]
            slower, larger = large.seconds / small.seconds, large.peak_mb / small.peak_mb
            verdict = "met" if slower <= MOST_TIME and larger <= MOST_MEMORY else "MISSED"
            rows.append([name, small.seconds, large.seconds, slower, *memories, larger, verdict])
    headers = ["", "seconds", f"at {TIMES}x", "growth", "added MB", f"at {TIMES}x", "peak's growth"]
    print(tabulate(rows, [*headers, ""], floatfmt=".1f"))
