"""Tiny corpora. The tags are model-labelled."""

import numpy as np

TEXTS = [
    "the cat sleeps",
    "a dog runs",
    "the dog sees a cat",
    "cats run",
    "the cook sees the run",
    "dogs cook",
    "a café opens",
    "the cat sees a dog",
    "the dog sleeps",
    "cooks cook the fish",
    "a fish runs",
    "dogs fish",
]
TAGS = [
    list(row)
    for row in [
        "DNV",
        "DNV",
        "DNVDN",
        "NV",
        "DNVDN",
        "NV",
        "DNV",
        "DNVDN",
        "DNV",
        "NVDN",
        "DNV",
        "NV",
    ]
]

PLACES = ["red fox", "old town", "in old town", "red fox in town", "fox in red town", "in"]
PLACE_TAGS = [
    row.split()
    for row in ["B-A I-A", "B-L I-L", "O B-L I-L", "B-A I-A O B-L", "B-A O B-L I-L", "O"]
]


def zipf_corpus(n_sequences, n_words, seed=0, longest=8):
    """Return token lists with a long tail of rare words, some of them empty."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, n_words + 1) ** 1.3
    lengths = rng.integers(0, longest + 1, n_sequences)
    words = iter(rng.choice(n_words, lengths.sum(), p=shares / shares.sum()).tolist())
    return [[f"w{next(words)}" for _ in range(length)] for length in lengths]


def noisy_corpus(n_sequences, n_tags=3, seed=0, n_words=30):
    """Return token lists, and tags that mostly follow from the word and the tag before."""
    rng, X, y = np.random.default_rng(seed), zipf_corpus(n_sequences, n_words, seed), []
    for row in X:
        steps = [rng.integers(n_tags) if rng.random() < 0.2 else int(word[1:]) for word in row]
        y.append([f"t{total % n_tags}" for total in np.cumsum(steps).tolist()])
    return X, y
