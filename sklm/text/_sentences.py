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
    # This kind needs a space after it, and may be no boundary. German closes a quotation with the
    # marks that open one elsewhere, and French puts a space before its closing mark.
    rf"(?<![.!?…])(?P<stop>[.!?…]++){_CLOSERS}[“‘«]?+(?:[^\S\n]»(?!\w))?+(?=\s)"
    rf"|[。｡！？।॥؟۔።։။។]++{_CLOSERS}"
    r"|\n[^\S\n]*+\n"
)
_NEXT_CHARACTER = re.compile(r"\s*(.?)")
_LAST_WORD = re.compile(r"\w*\Z")
_ITEM_NUMBER = re.compile(r"^[ \t]*\d{1,2}\Z", re.MULTILINE)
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
    ahead = _NEXT_CHARACTER.match(text, match.end())
    following = ahead[1] if ahead else ""
    if following.islower():
        return False
    if match[0] != ".":
        return True
    window = max(match.start() - _LONGEST_ABBREVIATION, 0), match.start()
    before = _LAST_WORD.search(text, *window)
    word = before[0] if before else ""
    if _ITEM_NUMBER.search(text, *window) or (word == "No" and following.isdigit()):
        return False
    is_initial = len(word) == 1 and word.lower() != word.upper()
    is_contraction = is_initial and text.endswith(("'", "’"), 0, match.start() - 1)
    return is_contraction or not (is_initial or word.casefold() in abbreviations)
