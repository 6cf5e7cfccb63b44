"""Which tokens a phrase may hold, and which it may begin and end with."""

import re
import unicodedata
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from sklm._core.arrays import Mask
from sklm._core.checks import check_integer
from sklm.phrases._counts import PhraseCounts

# Function words alone. scikit-learn's list would lose "operating system" and "interest rate".
ENGLISH = frozenset(
    """
    a an the this that these those some any each every either neither no both all another such
    other many much more most few several
    i me my mine myself you your yours yourself he him his himself she her hers herself it its
    itself we our ours ourselves they them their theirs themselves
    who whom whose which what when where why how there here
    about above across after against along among around as at before behind below between beyond by
    despite during for from in into of off on onto out over per since through throughout to toward
    towards under until up upon via with within without
    and or but nor so yet if than then because although though while whereas whether unless
    am is are was were be been being have has had having do does did
    can cannot could might must shall should will would
    not also too very just only however thus
    's 't 're 've 'd 'll 'm n't i'm i've i'd i'll it's he's she's we're we've you're you've they're
    that's there's isn't aren't wasn't weren't don't doesn't didn't can't couldn't won't wouldn't
    """.split()
)

StopWords = frozenset[str] | int

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


def check_stop_words(stop_words: Any, tagged: bool) -> StopWords:
    """Return the folded words, or how many of the commonest tokens to take."""
    if isinstance(stop_words, Integral):
        return check_integer("stop_words", stop_words, 0)
    if stop_words is None:
        return frozenset()
    if isinstance(stop_words, str):
        if stop_words in ("auto", "english"):
            return frozenset() if tagged and stop_words == "auto" else ENGLISH
    elif isinstance(stop_words, Collection) and all(isinstance(w, str) for w in stop_words):
        return frozenset(map(_fold, stop_words))
    raise ValueError(
        "stop_words must be 'auto', 'english', a list of words, the number of commonest words to "
        f"take, or None; got {stop_words!r:.60}."
    )


def allowed_tokens(
    counts: PhraseCounts, stop_words: StopWords, min_count: float
) -> tuple[Mask, Mask]:
    """Tell for each symbol whether it may stand inside a phrase, and whether at an end of one."""
    frequent = np.flatnonzero(counts.word_counts >= min_count)
    commonest_first = frequent[np.argsort(-counts.word_counts[frequent], kind="stable")]
    tokens = counts.vocabulary.words
    ids = [index for index in commonest_first.tolist() if _LETTER_OR_DIGIT.search(tokens[index])]
    folded = [_fold(tokens[index]) for index in ids]
    if isinstance(stop_words, int):
        stop_words = frozenset(list(dict.fromkeys(folded))[:stop_words])
    inside, at_end = np.zeros((2, counts.seen.trie.n_symbols), bool)
    inside[ids] = True
    at_end[ids] = [word not in stop_words for word in folded]
    return inside, at_end


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", word.casefold()).replace("’", "'")
