"""Find sentence boundaries by rule."""

import re
from collections.abc import Collection
from itertools import pairwise

ABBREVIATIONS = frozenset(
    "approx av bzw ca capt cf col dept dr dra fig fr gen gov hr jr lt mlle mme mr mrs ms mt nr "
    "prof rev sen sgt sr sra st vgl vol vs".split()
)

_CLOSERS = r"""[)\]"'’”»」』）]*+"""
_CANDIDATE = re.compile(
    rf"(?<![.!?…])(?P<stop>[.!?…]++){_CLOSERS}(?=\s)"  # needs a space, and may be no boundary
    rf"|[。！？।॥؟۔።]++{_CLOSERS}"
    r"|\n[^\S\n]*+\n"
)
_NEXT_CHARACTER = re.compile(r"\s*(.?)")
_LAST_WORD = re.compile(r"\w*\Z")
_LONGEST_ABBREVIATION = 20


def locate_sentences(text: str, abbreviations: Collection[str]) -> list[tuple[int, int]]:
    """Return the start and end of each sentence, without the whitespace around it."""
    cuts = [match.end() for match in _CANDIDATE.finditer(text) if _ends(match, abbreviations)]
    offsets = []
    for start, stop in pairwise([0, *cuts, len(text)]):
        if piece := text[start:stop].lstrip():
            offsets.append((stop - len(piece), stop - len(piece) + len(piece.rstrip())))
    return offsets


def _ends(match: re.Match[str], abbreviations: Collection[str]) -> bool:
    if not match["stop"]:
        return True
    text = match.string
    following = _NEXT_CHARACTER.match(text, match.end())
    if following and following[1].islower():
        return False
    if match[0] != ".":
        return True
    before = _LAST_WORD.search(text, max(match.start() - _LONGEST_ABBREVIATION, 0), match.start())
    word = before[0] if before else ""
    is_initial = len(word) == 1 and word.lower() != word.upper()
    is_contraction = is_initial and text.endswith(("'", "’"), 0, match.start() - 1)
    return is_contraction or not (is_initial or word.casefold() in abbreviations)
