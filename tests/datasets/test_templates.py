import re
from itertools import pairwise

import pytest

from sklm import datasets

MAKERS = [getattr(datasets, name) for name in datasets.__all__ if name.startswith("make_")]


@pytest.mark.parametrize("make", MAKERS)
def test_every_token_is_filled_in_and_has_a_tag(make):
    X, y, *_ = make(2000, random_state=0)
    assert len(X) == 2000
    assert list(map(len, X)) == list(map(len, y))
    assert all(re.fullmatch(r"[^\s#|,]+,?", token) for tokens in X for token in tokens)
    assert all(re.fullmatch(r"[\w-]+", tag) for tags in y for tag in tags)


@pytest.mark.parametrize("make", MAKERS)
def test_the_seed_decides_the_records(make):
    assert make(20, random_state=0) == make(20, random_state=0) != make(20, random_state=1)


@pytest.mark.parametrize("n_samples", [0, 2.5, "9"])
def test_a_bad_size_is_refused(n_samples):
    with pytest.raises(ValueError, match="n_samples"):
        datasets.make_person_names(n_samples)


def test_an_inside_tag_continues_its_span():
    y = datasets.make_product_queries(random_state=0)[1]
    steps = [(a, b) for tags in y for a, b in pairwise(["O", *tags]) if b.startswith("I-")]
    assert steps
    assert all(a[2:] == b[2:] for a, b in steps)


def test_the_country_decides_where_the_house_number_stands():
    _, y, countries = datasets.make_world_addresses(random_state=0)
    first = {
        country for tags, country in zip(y, countries, strict=True) if tags[0] == "house_number"
    }
    assert first == {"FR", "GB", "US"}
