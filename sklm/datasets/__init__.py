"""Small data sets that need no download."""

from sklm.datasets._python_docs import load_python_docs
from sklm.datasets._tagged_sentences import load_tagged_sentences
from sklm.datasets._templates import (
    make_person_names,
    make_product_queries,
    make_us_addresses,
    make_world_addresses,
)

__all__ = [
    "load_python_docs",
    "load_tagged_sentences",
    "make_person_names",
    "make_product_queries",
    "make_us_addresses",
    "make_world_addresses",
]
