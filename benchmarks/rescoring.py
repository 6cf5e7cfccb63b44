"""Rescore Tesseract's alternatives and fill gaps, beside Python loops over KenLM.

Quality is the word error rate for rescoring, and the share of hidden words found for gaps, in %.
"""

import heapq
import math
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import joblib
import numpy as np

from benchmarks.harness import Report, Result, race, timed
from benchmarks.ngram import load_kenlm
from benchmarks.ocr import printable, scan
from benchmarks.spelling_corpora import wikitext_sentences

N_LEARNT, N_TESTED, N_GAPS, BEAM = 50, 100, 40, 16
SPACE = "▁"  # KenLM splits at real ones

Network = list[dict[str, float]]
Contestant = Callable[[], Result]
Gap = tuple[list[str], list[str]]  # the tokens before and after it


def alternatives(sentences: list[str], folder: Path) -> list[Network]:
    """Return the characters that Tesseract offers at each position, with log scores."""
    scan(sentences, folder / "pages.tif")
    command = ["tesseract", str(folder / "pages.tif"), "stdout", "--psm", "7"]
    for option in ("tessedit_do_invert=0", "lstm_choice_mode=2", "hocr_char_boxes=1"):
        command += ["-c", option]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    output = subprocess.run([*command, "hocr"], env=environment, capture_output=True, check=True)
    pages = ElementTree.fromstring(output.stdout).iterfind(".//*[@class='ocr_page']")
    return [_network(page) for page in pages]


def _network(page: Any) -> Network:
    network: Network = []
    for word in page.iterfind(".//*[@class='ocrx_word']"):
        network.append({SPACE: 0.0})
        for span in word:  # each character that was read, and then its choices
            if "id" not in span.attrib:
                network.append({span.text: 0.0})
            for choice in span:
                confidence = float(choice.get("title").split()[-1])
                text = (choice.text or "").replace(" ", SPACE)
                network[-1].setdefault(text, (confidence - 101) / 5)
    return network[1:]


def kenlm_search(model: Any, weight: float, bonus: float, network: Network) -> str:
    """Search with a beam, merging the texts that leave KenLM in one state."""
    import kenlm

    model.BeginSentenceWrite(start := kenlm.State())
    beam = {start: (0.0, "")}
    for position in [*network, {"</s>": 0.0}]:
        reached: dict[Any, tuple[float, str]] = {}
        for state, (so_far, text) in heapq.nlargest(BEAM, beam.items(), key=lambda item: item[1]):
            for token, score in position.items():
                log10 = model.BaseScore(state, token, after := kenlm.State())
                total = so_far + score + bonus + weight * math.log(10) * log10
                if after not in reached or total > reached[after][0]:
                    reached[after] = total, text + token
        beam = reached
    return max(beam.values())[1].removesuffix("</s>")


def answered(answer: Callable[[], Any]) -> Result:
    seconds, answers = timed(answer, 2)
    return Result(seconds, extra={"answers": answers})


def compare(
    report: Report, job: str, theirs: Contestant, ours: Contestant, measure: Callable[[Any], float]
) -> None:
    peer, own = (
        replace(each, quality=100 * measure(each.extra["answers"]))
        for each in race(theirs, ours, rounds=1)
    )
    report.compare(job, "KenLM", peer, {"sklm": own})


def kenlm_rescores(folder: Path, weight: float, bonus: float, X: list[Network]) -> Result:
    search = partial(kenlm_search, load_kenlm(folder / "model.arpa"), weight, bonus)
    return answered(lambda: list(map(search, X)))


def sklm_rescores(folder: Path, X: list[Network]) -> Result:
    return answered(partial(joblib.load(folder / "model.joblib").predict, X))


def rescoring(report: Report, folder: Path) -> None:
    from sklm import MarkovLanguageModel, Rescorer
    from sklm.metrics import word_error_rate

    train = [
        text.replace(" ", SPACE) for text in wikitext_sentences("train") if "<unk>" not in text
    ]
    model = MarkovLanguageModel(6, tokenizer="char", unknown="token").fit(train)
    model.to_arpa(folder / "model.arpa")
    learnt, tested = printable("dev", N_LEARNT), printable("test", N_TESTED)
    networks = alternatives(learnt + tested, folder)
    X, y = networks[N_LEARNT:], [text.replace(" ", SPACE) for text in learnt]
    rescorer = Rescorer(model, separator="", beam_width=BEAM).fit(networks[:N_LEARNT], y)
    joblib.dump(rescorer, folder / "model.joblib")

    def errors(texts: list[str]) -> float:
        return word_error_rate(tested, [text.replace(SPACE, " ") for text in texts])

    alone = ["".join(next(iter(each)) for each in network) for network in X]
    print(f"Tesseract alone has {errors(alone):.1%} word errors.")
    theirs = partial(kenlm_rescores, folder, rescorer.weight_, rescorer.length_bonus_, X)
    compare(report, "confusion networks", theirs, partial(sklm_rescores, folder, X), errors)


def kenlm_fills(folder: Path, words: list[str], gaps: list[Gap]) -> Result:
    model = load_kenlm(folder / "model.arpa")

    def fill(before: list[str], after: list[str]) -> str:
        left, right = " ".join(before[-2:]), " ".join(after[:2])
        return max(words, key=lambda word: model.score(f"{left} {word} {right}", False, False))

    return answered(lambda: [fill(*gap) for gap in gaps])


def sklm_fills(folder: Path, gaps: list[Gap]) -> Result:
    fill = joblib.load(folder / "model.joblib").fill_gaps
    return answered(lambda: [fill([*before, "___", *after])[0].text for before, after in gaps])


def gap_filling(report: Report, folder: Path) -> None:
    from sklm import MarkovLanguageModel, Tokenizer

    train, test = (Tokenizer().transform(wikitext_sentences(split)) for split in ("train", "test"))
    model = MarkovLanguageModel(unknown="token").fit(train)
    model.to_arpa(folder / "model.arpa")
    joblib.dump(model, folder / "model.joblib")
    texts = np.random.default_rng(0).choice([" ".join(row) for row in test if len(row) > 8], N_GAPS)
    rows = [text.split() for text in texts]
    gaps = [(row[: len(row) // 2], row[len(row) // 2 + 1 :]) for row in rows]

    def found(fillers: list[str]) -> float:
        return float(np.equal(fillers, [row[len(row) // 2] for row in rows]).mean())

    theirs = partial(kenlm_fills, folder, model.classes_[:-2].tolist(), gaps)
    compare(report, f"{N_GAPS} gaps", theirs, partial(sklm_fills, folder, gaps), found)


def main() -> None:
    report = Report("Rescoring and gap filling")
    with tempfile.TemporaryDirectory() as folder:
        rescoring(report, Path(folder))
        gap_filling(report, Path(folder))
    report.show()
