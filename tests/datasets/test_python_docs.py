import re

import pytest
from sklearn.model_selection import train_test_split

from sklm import IndependentLanguageModel, MarkovLanguageModel
from sklm.datasets import load_python_docs

PAGE = """\
The "brew" statement
********************

A *kettle* is filled by "fill()" [1].  It then boils
the water in this way:

   brew_stmt ::= "brew" expression

   >>> Kettle().boil()
   Boiling the water for you now.

+--------------------------------+
| This cell looks like prose.    |
+--------------------------------+

* Each cup holds one tea-
  bag.

New in version 3.9.

The volume is "n * cup + 1" at most.

Changed in version 3.3: Milk is now optional.

Each cup holds one tea-bag.
"""


@pytest.fixture(scope="module")
def sentences():
    return load_python_docs()


def test_only_the_prose_of_a_page_is_kept(monkeypatch):
    monkeypatch.setattr("pydoc_data.topics.topics", {"brew": PAGE})
    assert load_python_docs() == [
        "A kettle is filled by fill.",
        "It then boils the water in this way.",
        "Each cup holds one tea-bag.",
        "Milk is now optional.",
    ]


def test_the_manual_gives_many_distinct_clean_sentences(sentences):
    assert len(set(sentences)) == len(sentences) > 1500
    assert [each for each in sentences if re.search(r'>>>|::=|[|*"\n]|  ', each)] == []


def test_word_order_helps_on_held_out_sentences(sentences):
    train, test = train_test_split(sentences, random_state=0)
    trigram, unigram = MarkovLanguageModel().fit(train), IndependentLanguageModel().fit(train)
    assert trigram.perplexity(test) < unigram.perplexity(test) / 2
