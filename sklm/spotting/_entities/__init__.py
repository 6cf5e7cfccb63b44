"""Find names in running text, given lists of them.

``model.py`` has the equations and the search. A word is scored as part of a name by
``entity_model.py`` (with ``grammars.py`` and ``gazetteer.py``), and as ordinary text by
``background.py``. Both back off to ``shape_model.py``, and ``word_table.py`` holds the results.
``_candidate_kernels.pyx`` scores spans, with an n-gram grammar as ``_automaton_kernels.pyx`` has
it, and ``_span_kernels.pyx`` chooses among them. The tuned values are in ``constants.py``, and the
tests in ``tests/spotting/entities``.
"""
