"""The tagged corpora, and the measures that more than one suite uses."""

Sequences = list[list[str]]


def ud_ewt(split: str) -> tuple[Sequences, Sequences]:
    from sklm.datasets import fetch_ud_ewt

    return fetch_ud_ewt(split, return_X_y=True)


def accuracy(true: Sequences, predicted: Sequences) -> float:
    """Return the percentage of tokens with the right tag."""
    rows = zip(true, predicted, strict=True)
    right = [a == b for row in rows for a, b in zip(*row, strict=True)]
    return 100 * sum(right) / len(right)
