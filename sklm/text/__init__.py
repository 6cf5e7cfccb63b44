"""Tokens and spans, and the door through which any ``X`` is checked and turned into ids.

Input: ``_batches.py`` checks ``X``, ``_tags.py`` and ``_span_rows.py`` check ``y``, and
``_corpus.py`` and ``_word_counts.py`` hold what was read.

Tokens: ``_tokenizer.py`` is the public transformer, ``_splitter.py`` and ``_scan.pyx`` split and
encode text, and ``_sentences.py`` finds sentences. ``_shapes.pyx`` computes word shapes, and
``_token_trie.py`` finds the entries of a list.

Spans: ``_schemes.py`` defines the tag schemes, and ``_spans.py`` reads spans from tags.
``_span_lists.pyx`` makes the lists that users get, ``_highlight.py`` displays them, and
``_columns.py`` stores results in a DataFrame.
"""

from sklm.text._columns import to_column
from sklm.text._highlight import Spans
from sklm.text._spans import Span
from sklm.text._tokenizer import Tokenizer

__all__ = ["Span", "Spans", "Tokenizer", "to_column"]
