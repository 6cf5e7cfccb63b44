"""Small data sets that need no download, and fetchers of public corpora."""

from sklm.datasets._misspellings import fetch_misspellings
from sklm.datasets._protein_families import fetch_protein_family
from sklm.datasets._python_docs import load_python_docs
from sklm.datasets._tagged_corpora import (
    fetch_person_names,
    fetch_ud_ewt,
    fetch_uner_ewt,
    fetch_us_addresses,
    fetch_wnut17,
)
from sklm.datasets._tagged_sentences import load_tagged_sentences
from sklm.datasets._templates import (
    make_person_names,
    make_product_queries,
    make_us_addresses,
    make_world_addresses,
)
from sklm.datasets._text_corpora import (
    fetch_analogies,
    fetch_arpa_sample,
    fetch_wikitext2,
    fetch_word_similarity,
)

__all__ = [
    "fetch_analogies",
    "fetch_arpa_sample",
    "fetch_misspellings",
    "fetch_person_names",
    "fetch_protein_family",
    "fetch_ud_ewt",
    "fetch_uner_ewt",
    "fetch_us_addresses",
    "fetch_wikitext2",
    "fetch_wnut17",
    "fetch_word_similarity",
    "load_python_docs",
    "load_tagged_sentences",
    "make_person_names",
    "make_product_queries",
    "make_us_addresses",
    "make_world_addresses",
]
