"""The prose of the manual that comes with Python."""

import re
from collections.abc import Iterator

from sklm.text import Tokenizer

_BLANK_LINE = re.compile(r"\n\s*\n")
_ITEM = re.compile(r"\A(?:[*•-] |\d+\. |Note:|(?:New|Added|Changed) in version [\d.]+:?)\s*")
_BROKEN_WORD = re.compile(r"(?<=\w-)\n\s*")
_TABLE_OR_CODE = re.compile(r"^\s*(?:[+|]|>>>|[*=~^-]{3}|\**PEP \d+\** - )|::=|#", re.MULTILINE)
_FOOTNOTE = re.compile(r" \[\d+\]")
_MARKUP = re.compile(r'"|(?<![*"])\*+(?=\w)|(?<=\w)(?:\*+|\(\))')
_PROSE = re.compile(r"[A-Z][\w ,;:.'’“”()/-]+[.?!]")
_FEWEST_WORDS = 4


def load_python_docs() -> list[str]:
    """Load English sentences from Python's reference manual.

    They come from ``pydoc_data.topics``, the text behind :func:`help` in the standard library.
    Headings, code, tables and markup are left out, as are sentences with formulas in them. No
    sentence occurs twice, so a held-out part is really unseen.

    Returns
    -------
    list of str
        About 2,000 sentences, in the manual's order. They differ a little between versions of
        Python.

    Notes
    -----
    The text is by the authors of the Python documentation, is copyright of the Python Software
    Foundation, and is under the PSF License. sklm holds no copy of it.

    Examples
    --------
    >>> from sklm.datasets import load_python_docs
    >>> sentences = load_python_docs()
    >>> next(each for each in sentences if each.startswith("Assert statements"))[:38]
    'Assert statements are a convenient way'
    """
    from pydoc_data.topics import topics  # half a megabyte, so not at every import of sklm

    return list(dict.fromkeys(each for text in topics.values() for each in _sentences(text)))


def _sentences(text: str) -> Iterator[str]:
    """Yield the sentences of prose in a page of the manual."""
    tokenizer = Tokenizer()
    for paragraph in _BLANK_LINE.split(text):
        if _TABLE_OR_CODE.search(paragraph):
            continue
        line = " ".join(_BROKEN_WORD.sub("", paragraph).split())
        prose = _FOOTNOTE.sub("", _ITEM.sub("", line))
        for marked in tokenizer.sentences(prose):
            # A paragraph that introduces an example ends in a colon.
            sentence = re.sub(r":\Z", ".", " ".join(_MARKUP.sub("", marked).split()))
            whole = sentence.count("(") == sentence.count(")")
            if whole and _PROSE.fullmatch(sentence) and len(sentence.split()) >= _FEWEST_WORDS:
                yield sentence
