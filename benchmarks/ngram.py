"""Kneser-Ney models of WikiText-2 beside KenLM. Quality is test perplexity."""

import lzma
import math
import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import joblib

from benchmarks.harness import Report, Result, data_path, isolated, race, timed

KENLM_PERPLEXITY = {3: 226.05, 5: 220.14}
MAX_ERRORS = (0, 0.01)


def unpack(folder: Path) -> None:
    """Write the splits as plain text, with the literal <unk> renamed so that KenLM accepts it."""
    for split in ("train", "test"):
        text = lzma.decompress(data_path(f"wikitext-2/{split}.txt.xz").read_bytes())
        (folder / f"{split}.txt").write_bytes(text.replace(b"<unk>", b"<rare>"))


def test_lines(folder: Path) -> list[str]:
    return (folder / "test.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")


def perplexity(log_probability: float, lines: list[str]) -> float:
    return math.exp(-log_probability / sum(len(line.split()) + 1 for line in lines))


def fit_sklm(folder: Path, ngram: int) -> Any:
    import sklm

    model = sklm.MarkovLanguageModel(ngram, unknown="token", tokenizer="whitespace")
    return timed(lambda: model.fit(sklm.io.read_text(folder / "train.txt")))


def sklm_fits(folder: Path, ngram: int) -> Result:
    seconds, model = fit_sklm(folder, ngram)
    size = model.table_bytes_ / model.n_ngrams_.sum()
    return Result(seconds, model.perplexity(test_lines(folder)), {"bytes": size})


def sklm_scores(folder: Path, ngram: int, n_jobs: int) -> Result:
    model, lines = fit_sklm(folder, ngram)[1].set_params(n_jobs=n_jobs), test_lines(folder)
    seconds, scores = timed(lambda: model.score_samples(lines), 20)
    return Result(seconds, perplexity(scores.sum(), lines))


def sklm_compacts(folder: Path, ngram: int) -> Result:
    seconds, model = fit_sklm(folder, ngram)
    for max_error in MAX_ERRORS:
        joblib.dump(model.compact(max_error), folder / f"{max_error}.joblib")
    return Result(seconds, extra={"n_ngrams": model.n_ngrams_.sum()})


def compact_scores(folder: Path, max_error: float) -> Result:
    model, lines = joblib.load(folder / f"{max_error}.joblib", mmap_mode="r"), test_lines(folder)
    seconds, scores = timed(lambda: model.score_samples(lines), 20)
    return Result(seconds, perplexity(scores.sum(), lines))


def sklm_completes(folder: Path) -> Result:
    model = fit_sklm(folder, 5)[1]
    rows = [words for line in test_lines(folder) if len(words := line.split()) > 20]
    prefixes = [" ".join(words[: 1 + i % 20]) + " " for i, words in enumerate(rows)]
    return Result(statistics.median(timed(partial(model.complete, p, 5))[0] for p in prefixes))


def sklm_writes(folder: Path, ngram: int) -> Result:
    return Result(timed(partial(fit_sklm(folder, ngram)[1].to_arpa, folder / "model.arpa"))[0])


def load_kenlm(folder: Path) -> Any:
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(folder / "model.arpa"), config)


def kenlm_fits(folder: Path, ngram: int) -> Result:
    def build() -> Any:
        files = ["--text", "train.txt", "--arpa", "model.arpa"]
        command = ["lmplz", "-o", str(ngram), "-S", "1G", "-T", ".", *files]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return load_kenlm(folder)

    seconds, model = timed(build)
    lines = test_lines(folder)
    return Result(seconds, perplexity(sum(map(model.score, lines)) * math.log(10), lines))


def kenlm_scores(folder: Path) -> Result:
    model, lines = load_kenlm(folder), test_lines(folder)
    seconds, scores = timed(lambda: list(map(model.score, lines)), 20)
    return Result(seconds, perplexity(sum(scores) * math.log(10), lines))


def fitting(report: Report, folder: Path, ngram: int) -> None:
    if shutil.which("lmplz"):
        theirs, ours = race(partial(kenlm_fits, folder, ngram), partial(sklm_fits, folder, ngram))
        report.compare(f"{ngram}-gram, text to model", "lmplz + load", theirs, {"sklm": ours})
        if ngram == 5:
            report.at_least("5-gram fit, speed / peer", theirs.seconds / ours.seconds, 4)
    else:
        print(f"lmplz is not on PATH: no peer fits the {ngram}-gram, and KenLM loads sklm's file.")
        ours = isolated(partial(sklm_fits, folder, ngram))
        isolated(partial(sklm_writes, folder, ngram))
    gap = abs(ours.quality / KENLM_PERPLEXITY[ngram] - 1)
    report.at_most(f"{ngram}-gram perplexity, % from {KENLM_PERPLEXITY[ngram]}", 100 * gap, 0.1)
    report.at_most(f"{ngram}-gram fit, peak MB", ours.peak_mb, 600)
    report.at_most(f"{ngram}-gram bytes an n-gram", ours.extra["bytes"], 24)


def scoring(report: Report, folder: Path, ngram: int) -> None:
    theirs, one, two = race(
        partial(kenlm_scores, folder), *(partial(sklm_scores, folder, ngram, n) for n in (1, 2))
    )
    job = f"{ngram}-gram scoring"
    n_ngrams = isolated(partial(sklm_compacts, folder, ngram)).extra["n_ngrams"]
    ours = {"sklm": one, "sklm, 2 threads": two}
    for max_error in MAX_ERRORS:
        ours[f"sklm, compact({max_error})"] = isolated(partial(compact_scores, folder, max_error))
        size = (folder / f"{max_error}.joblib").stat().st_size / n_ngrams
        report.at_most(f"{ngram}-gram compact({max_error}), stored bytes an n-gram", size, 11)
    report.compare(job, "kenlm", theirs, ours)
    report.at_least(f"{job}, speed / peer", theirs.seconds / one.seconds, 1.5)
    report.at_least(f"{job}, 2 threads, speed / peer", theirs.seconds / two.seconds, 2.5)


def main() -> None:
    report = Report(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack(folder)
        for ngram in KENLM_PERPLEXITY:
            fitting(report, folder, ngram)
            scoring(report, folder, ngram)
        seconds = isolated(partial(sklm_completes, folder)).seconds
        report.at_most("five completions, median ms", 1000 * seconds, 1)
    report.show()
