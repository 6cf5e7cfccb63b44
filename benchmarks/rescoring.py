"""Rescore Tesseract's alternatives and fill gaps, beside Python loops over KenLM.

Quality is the word error rate for rescoring, and the share of hidden words found for gaps, in %.
"""

import heapq
import math
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

import sklm
from benchmarks.harness import Report, Result, timed
from benchmarks.ngram import load_kenlm
from benchmarks.ocr import printable, scan
from benchmarks.spelling_corpora import wikitext_sentences
from sklm.metrics import word_error_rate

N_LEARNT, N_TESTED, N_GAPS, BEAM = 50, 100, 40, 16
SPACE = "▁"  # KenLM splits at real ones

Network = list[dict[str, float]]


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


def rescoring(report: Report, folder: Path) -> None:
    train = [
        text.replace(" ", SPACE) for text in wikitext_sentences("train") if "<unk>" not in text
    ]
    model = sklm.MarkovLanguageModel(6, tokenizer="char", unknown="token").fit(train)
    model.to_arpa(folder / "model.arpa")
    learnt, tested = printable("valid", N_LEARNT), printable("test", N_TESTED)
    networks = alternatives(learnt + tested, folder)
    X, y = networks[N_LEARNT:], [text.replace(" ", SPACE) for text in learnt]
    rescorer = sklm.Rescorer(model, separator="", beam_width=BEAM).fit(networks[:N_LEARNT], y)

    def result(job: Any) -> Result:
        seconds, texts = timed(job)
        spaced = [text.replace(SPACE, " ") for text in texts]
        return Result(seconds, 100 * word_error_rate(tested, spaced))

    alone = result(lambda: ["".join(next(iter(each)) for each in network) for network in X])
    print(f"Tesseract alone has {alone.quality:.1f}% word errors.")
    search = partial(kenlm_search, load_kenlm(folder), rescorer.weight_, rescorer.length_bonus_)
    theirs, ours = result(lambda: list(map(search, X))), result(lambda: rescorer.predict(X))
    report.compare("confusion networks", "KenLM", theirs, {"sklm": ours})


def gaps(report: Report, folder: Path) -> None:
    def tokens(split: str) -> Any:
        return sklm.Tokenizer().transform(wikitext_sentences(split))

    model = sklm.MarkovLanguageModel(unknown="token").fit(tokens("train"))
    model.to_arpa(folder / "model.arpa")
    peer, words, rng = load_kenlm(folder), model.classes_[:-2].tolist(), np.random.default_rng(0)
    rows = rng.choice([" ".join(row) for row in tokens("test") if len(row) > 8], N_GAPS)
    cut = [(row[:i], row[i], row[i + 1 :]) for row in map(str.split, rows) for i in [len(row) // 2]]

    def by_kenlm(before: list[str], after: list[str]) -> str:
        left, right = " ".join(before[-2:]), " ".join(after[:2])
        return max(words, key=lambda word: peer.score(f"{left} {word} {right}", False, False))

    def by_sklm(before: list[str], after: list[str]) -> str:
        return model.fill_gaps([*before, "___", *after])[0].text

    def result(fill: Any) -> Result:
        seconds, hits = timed(lambda: [fill(before, after) == word for before, word, after in cut])
        return Result(seconds, 100 * float(np.mean(hits)))

    report.compare(f"{N_GAPS} gaps", "KenLM", result(by_kenlm), {"sklm": result(by_sklm)})


def main() -> None:
    report = Report("Rescoring and gap filling")
    with tempfile.TemporaryDirectory() as folder:
        rescoring(report, Path(folder))
        gaps(report, Path(folder))
    report.show()
