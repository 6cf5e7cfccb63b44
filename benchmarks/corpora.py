"""The tagged corpora, and the measures that more than one suite uses."""

from benchmarks.harness import data_path

Sequences = list[list[str]]


def ud_ewt(split: str) -> tuple[Sequences, Sequences]:
    from sklm.io import read_conllu

    return read_conllu(data_path(f"ud-ewt/en_ewt-ud-{split}.conllu.gz"))


def accuracy(true: Sequences, predicted: Sequences) -> float:
    """Return the percentage of tokens with the right tag."""
    rows = zip(true, predicted, strict=True)
    right = [a == b for row in rows for a, b in zip(*row, strict=True)]
    return 100 * sum(right) / len(right)
