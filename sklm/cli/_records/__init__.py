"""Read records in batches, and write them again with all that was not asked for untouched.

``lines.py`` cuts a file into blocks of lines. A format (``plain.py``, ``json_lines.py``,
``table.py``, ``conll.py``) turns those into a ``batch.py`` of records, and later adds the results
of ``columns.py`` to them. ``input.py`` chooses the format and goes through the files.
``cells.pyx`` quotes the cells of CSV files, and ``token_lines.pyx`` writes new CoNLL files.

A record is kept as the characters that it had in the file. Results are spliced into those, so that
no other field is ever parsed and printed again.
"""
