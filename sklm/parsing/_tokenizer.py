"""The tokenizer of records, whose rules are at the top of ``_kernels.pyx``."""

from dataclasses import dataclass

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Ragged
from sklm.parsing import _kernels
from sklm.text._batches import Batch, Row
from sklm.text._splitter import _SAMPLE_SIZE, Scanner, Splitter
from sklm.text._tokenizer import Tokenizer


@dataclass(frozen=True)
class RecordScanner(Scanner):
    """Splits at whitespace and separators. It encodes the words of strings and of lists alike."""

    in_names: bool = False

    def split(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.locate(text)]

    def locate(self, text: str) -> list[tuple[int, int]]:
        return _kernels.locate(text, self.in_names)[1]

    def locate_row(self, row: Row) -> tuple[str, list[tuple[int, int]]]:
        return _kernels.locate(row, self.in_names)

    locate_tokens = Splitter.locate_tokens  # the shortcut of `Scanner` knows no separators

    def encode(self, batch: Batch, known: Vocabulary, novel: Vocabulary) -> Ragged:
        ids = Ragged(
            *_kernels.encode(batch.rows, known, novel, batch.first, batch.name, self.in_names)
        )
        if not batch.first and type(batch.rows[0] if batch.rows else None) is list:
            sample = [row for row in batch.rows[:_SAMPLE_SIZE] if type(row) is list and row]
            if sample:
                self._check_lists(sample, batch.name)
        return ids


SCANNER = RecordScanner("whitespace", normalize=None)
NAME_SCANNER = RecordScanner("whitespace", normalize=None, in_names=True)


class RecordTokenizer(Tokenizer):
    """`RecordScanner` as the ``tokenizer`` of a tagger."""

    def _scanner(self) -> RecordScanner:
        return SCANNER


class NameTokenizer(RecordTokenizer):
    """The same, which also parts a name from an initial, a title or a conjunction."""

    def _scanner(self) -> RecordScanner:
        return NAME_SCANNER
