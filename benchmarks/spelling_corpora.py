"""Misspellings, and running text with and without them."""

import csv
import json
import lzma
import re
from typing import Any

from benchmarks.harness import data_path

Pairs = list[tuple[str, str]]

_TOKEN_SPACE = re.compile(r" @(.)@ | ([,.;:!?%)\]]|'s\b|'t\b)|([(\[$]) ")
_QUOTATION = re.compile(r'" ([^"]*) "')


def wikipedia_misspellings() -> Pairs:
    lines = data_path("spelling/wikipedia-misspellings.txt").read_text("utf-8").splitlines()
    return _letters_only([line.split("->") for line in lines])


def toefl_misspellings() -> Pairs:
    with data_path("spelling/toefl-spell.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return _letters_only([[r["Misspelling"], r["Correction"]] for r in rows if r["Type"] == "M"])


def _letters_only(pairs: list[list[str]]) -> Pairs:
    return [(wrong.lower(), right.lower()) for wrong, right in pairs if (wrong + right).isalpha()]


def ewt_typos(split: str) -> list[dict[str, Any]]:
    """Return sentences with their ``text``, their ``errors`` and the ``intended`` text."""
    with lzma.open(data_path(f"spelling/ewt-typos-{split}.jsonl.xz"), "rt", encoding="utf-8") as f:
        sentences = list(map(json.loads, f))
    for sentence in sentences:
        text = sentence["text"]
        for start, end, _, right in sorted(sentence["errors"], reverse=True):
            text = text[:start] + right + text[end:]
        sentence["intended"] = text
    return sentences


def wikitext_sentences(split: str) -> list[str]:
    """Return the sentences of WikiText-2, spaced as in print. Rare words are ``<unk>``."""
    with lzma.open(data_path(f"wikitext-2/{split}.txt.xz"), "rt", encoding="utf-8") as file:
        paragraphs = [line.strip() for line in file if not line.startswith(" =")]
    return [
        _TOKEN_SPACE.sub(r"\1\2\3", _QUOTATION.sub(r'"\1"', sentence))
        for paragraph in paragraphs
        for sentence in re.split(r"(?<= \.) (?=[A-Z])", paragraph)
        if sentence
    ]
