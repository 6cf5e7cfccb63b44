from sklearn.model_selection import cross_val_score

from sklm import HMMTagger
from sklm.datasets import load_tagged_sentences

UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def test_every_token_has_a_universal_tag():
    X, y = load_tagged_sentences()
    assert len({tuple(tokens) for tokens in X}) == len(X) == 150
    assert list(map(len, X)) == list(map(len, y))
    assert {tag for tags in y for tag in tags} == set(UPOS.split()) - {"X"}


def test_each_call_returns_its_own_lists():
    load_tagged_sentences()[0][0].clear()
    assert load_tagged_sentences()[0][0]


def test_the_tags_are_consistent_enough_to_learn():
    assert cross_val_score(HMMTagger(), *load_tagged_sentences()).mean() > 0.75
