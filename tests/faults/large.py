"""Large training data for any family of estimators."""

from functools import cache

import numpy as np

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


@cache
def zipf_tokens(n_tokens):
    """Return made-up words whose frequencies are like those of a language."""
    words = [a + b + c for c in ["", *SYLLABLES[:9]] for b in SYLLABLES for a in SYLLABLES]
    shares = 1 / np.arange(1, len(words) + 1)
    ids = np.random.default_rng(0).choice(len(words), n_tokens, p=shares / shares.sum())
    return np.array(words, object)[ids].tolist()


def brief(case):
    """Return an estimator that makes at most two passes, since the rest would be alike."""
    estimator = case.make()
    return estimator.set_params(max_iter=2) if getattr(estimator, "max_iter", None) else estimator


def large_data(family, n_tokens, row_length):
    """Return the family's own X and y, followed by rows of ``n_tokens`` more."""
    tokens = zipf_tokens(n_tokens)
    rows = [tokens[start : start + row_length] for start in range(0, n_tokens, row_length)]
    X, y = list(map(" ".join, rows)), family.y
    if y is None:
        return family.X + X, None
    if y == family.X:
        return family.X + X, y + X
    if isinstance(y[0], list):
        tags = sorted({tag for row in y for tag in row})
        return family.X + X, y + [[tags[ord(word[0]) % len(tags)] for word in row] for row in rows]
    return family.X + X, y + [y[number % len(y)] for number in range(len(X))]
