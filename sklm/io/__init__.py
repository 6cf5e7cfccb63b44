"""Read and write corpus files. Those named ``.gz``, ``.xz`` or ``.bz2`` are compressed."""

from sklm.io._conll import read_conll, write_conll
from sklm.io._conllu import read_conllu, write_conllu
from sklm.io._text import TextFile, read_text

__all__ = ["TextFile", "read_conll", "read_conllu", "read_text", "write_conll", "write_conllu"]
