"""The word frequencies of the wordfreq package, from which the pretrained models are built."""

import gzip
from importlib.metadata import PackageNotFoundError, version
from itertools import chain, islice
from typing import Any

import numpy as np

from sklm._core.arrays import Floats
from sklm._core.extras import import_extra

# ISO 639-1 codes. Listing them here lets a cached model load without importing wordfreq.
LANGUAGES = tuple(
    "ar bg bn ca cs da de el en es fa fi fr he hi hr hu id is it ja ko lt lv mk ms nb nl pl pt ro "
    "ru sk sl sv ta tl tr uk ur vi zh".split()
)
_WORDFREQ_CODES = {"tl": "fil", "hr": "sh"}


def check_language(code: Any, known: tuple[str, ...] = LANGUAGES) -> str:
    """Return a language's code, given in any letter case or as wordfreq names it."""
    own = {theirs: ours for ours, theirs in _WORDFREQ_CODES.items()}
    if isinstance(code, str) and (found := own.get(code.lower(), code.lower())) in known:
        return found
    raise ValueError(
        f"There is no pretrained model for the language {code!r:.60}. Choose from "
        f"{', '.join(known)}, or fit a model on text of your own."
    )


def word_lists_version() -> str:
    """Return the version of wordfreq, on which a model built from it depends."""
    try:
        return version("wordfreq")
    except PackageNotFoundError:
        import_extra("wordfreq", "pretrained")
        raise


def word_list(language: str, n_words: int | None = None) -> tuple[list[str], Floats]:
    """Return a language's commonest words, case-folded, and the share of its text that each is."""
    wordfreq = import_extra("wordfreq", "pretrained")
    # Its other functions keep every list that they have read in memory for good.
    path = wordfreq.available_languages("best")[_WORDFREQ_CODES.get(language, language)]
    bands = wordfreq.read_cBpack(path)  # band i has the words of frequency 10 ** (-i / 100)
    frequencies = np.repeat(10 ** (np.arange(len(bands)) / -100), list(map(len, bands)))
    return list(islice(chain.from_iterable(bands), n_words)), frequencies[:n_words]


def simplified_characters() -> dict[int, str]:
    """Return the character that stands in the Chinese list for each traditional one."""
    path = import_extra("wordfreq", "pretrained").DATA_PATH / "_chinese_mapping.msgpack.gz"
    msgpack = import_extra("msgpack", "pretrained")
    return msgpack.unpackb(gzip.decompress(path.read_bytes()), strict_map_key=False)
