"""A detector finds words in its own way, so a list of tokens stands for the text they make."""

from sklm.text._batches import Batch


def texts_of(batch: Batch) -> tuple[str, ...]:
    """Return the rows as strings, with the tokens of a list joined by spaces."""
    texts = []
    for row in batch.rows:
        try:
            texts.append(row if isinstance(row, str) else " ".join(row))
        except TypeError as error:
            raise ValueError(
                f"Row {batch.first + len(texts)} of X has a token that is not a string ({error}). "
                "Convert it with str() or decode(), or leave it out."
            ) from None
    return tuple(texts)
