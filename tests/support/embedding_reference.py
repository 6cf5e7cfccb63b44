"""The embedding language model, written out one position at a time in double precision.

The rows of a table are the tokens, the end, unknown and the start.
"""

import numpy as np
from scipy.special import log_softmax

from sklm._core.arrays import Ragged


def log_proba(table, bias, prefix, window):
    """Return the log probability of each outcome after a list of ids."""
    table = np.asarray(table, float)
    context = [len(table) - 1, *prefix][-window if window else 0 :]
    return log_softmax(table[:-1] @ table[context].mean(axis=0) + bias)


def losses(table, bias, sequences, window):
    """Return the loss at each token and end."""
    return np.array(
        [
            -log_proba(table, bias, row[:place], window)[target]
            for row in sequences
            for place, target in enumerate([*row, len(table) - 3])
        ]
    )


def framed(sequences, n_words):
    """Return lists of ids as the solvers take them."""
    ids = np.array([each for row in sequences for each in row], np.int32)
    lengths = np.array([len(row) for row in sequences], np.int64)
    return Ragged.from_lengths(ids, lengths).framed([n_words + 2], [n_words])


def random_model(n_words, n_components, seed=0):
    """Return a table and a log-unigram bias."""
    rng = np.random.default_rng(seed)
    table = rng.normal(0, n_components**-0.25, (n_words + 3, n_components))
    bias = np.log(rng.dirichlet(np.full(n_words + 2, 3)))
    return table.astype(np.float32), bias.astype(np.float32)
