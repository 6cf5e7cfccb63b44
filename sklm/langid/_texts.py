"""A detector finds words in its own way, so a list of tokens stands for the text they make."""

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ragged
from sklm.langid import _words
from sklm.text._batches import Batch
from sklm.text._tokenizer import make_splitter


def texts_of(batch: Batch) -> tuple[str, ...]:
    """Return the rows as strings, with the tokens of a list joined by spaces."""
    try:
        return tuple([row if isinstance(row, str) else " ".join(row) for row in batch.rows])
    except TypeError as error:
        fault = error
    make_splitter("whitespace").encode(batch, Vocabulary(), Vocabulary())  # names the bad token
    raise fault


class WordEncoder:
    """What `read_corpus` needs of a splitter, for a detector's words."""

    def encode(self, batch: Batch, known: Vocabulary, novel: Vocabulary) -> Ragged:
        """Return the ids of a batch in ``novel``. A new corpus has no ``known`` words."""
        return Ragged.from_lengths(*_words.encode(texts_of(batch), novel))
