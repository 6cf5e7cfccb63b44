"""The lower case and punctuation of words."""

import unicodedata


def lowered(words):
    """Return each word in lower case. Most are so already, and are not copied."""
    cdef Py_UCS4 c
    result = []
    for word in words:
        for c in <str?>word:
            if c >= 0x80 or "A" <= c <= "Z":
                word = (<str>word).lower()
                break
        result.append(word)
    return result


def bare(str word not None):
    """Return a word in lower case and without punctuation, unless that is all it has."""
    if not word.isalnum():
        word = "".join([c for c in word if not is_mark(c)]) or word
    return word.lower()


def marks(str word not None):
    """Return the punctuation of a word, each mark with its place; None if there can be none."""
    if word.isalnum():
        return None
    places = {0: "first", len(word) - 1: "last"}
    found = [f"{places.get(i, 'inner')} {c}" for i, c in enumerate(word) if is_mark(c)]
    return ["only"] if len(found) == len(word) else list(dict.fromkeys(found))


cdef bint is_mark(Py_UCS4 c) except -1:
    return not c.isalpha() and unicodedata.category(c)[0] in ("P", "S")
