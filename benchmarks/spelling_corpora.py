"""Misspellings, and running text with and without them."""

import json
import lzma
import re
from typing import Any

from benchmarks.harness import data_path

Pairs = list[tuple[str, str]]

_TOKEN_SPACE = re.compile(r" @(.)@ | ([,.;:!?%)\]]|'s\b|'t\b)|([(\[$]) ")
_QUOTATION = re.compile(r'" ([^"]*) "')


def misspellings(name: str) -> Pairs:
    """Return the pairs of a list that are of letters only, in lower case."""
    from sklm.datasets import fetch_misspellings

    pairs = zip(*fetch_misspellings(name, return_X_y=True), strict=True)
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
    from sklm.datasets import fetch_wikitext2

    paragraphs = [line.strip() for line in fetch_wikitext2(split).data if not line.startswith(" =")]
    return [
        _TOKEN_SPACE.sub(r"\1\2\3", _QUOTATION.sub(r'"\1"', sentence))
        for paragraph in paragraphs
        for sentence in re.split(r"(?<= \.) (?=[A-Z])", paragraph)
        if sentence
    ]
