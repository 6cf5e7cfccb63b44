"""A stored model with a few bits wrong is refused, or does no harm.

tests/test_stored_models.py damages each part grossly. The damage here is slight and random, and may
touch two parts at once, so more of it gets as far as the kernels.
"""

import copy
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from sklearn.utils import get_tags

from sklm import MarkovLanguageModel
from tests.faults.damage import damage_value, showing, trials
from tests.support.corpora import TEXTS
from tests.support.recipes import LANGUAGE_MODEL, cases
from tests.test_stored_models import restore, walk

# A changed state can be another valid model, which may rightly warn of the queries.
pytestmark = [
    pytest.mark.fuzz,
    pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning"),
]

OTHER_CALLS = {
    "align": (["the dog", ""],),
    "complete": ("the d",),
    "fill_gaps": ("the ___ runs",),
    "search": (["the dog sees a cat", ""],),
    "suggest": ("dgo",),
}


def use(estimator, family):
    calls = dict.fromkeys(family.methods, ([*family.queries, *family.X],)) | OTHER_CALLS
    for method, arguments in (calls | {"partial_fit": (family.X, family.y)}).items():
        if hasattr(estimator, method):
            with suppress(ValueError):
                getattr(estimator, method)(*arguments)
    if hasattr(estimator, "sample"):
        with suppress(ValueError):
            estimator.sample(2, random_state=0, max_length=5)


def count_refusals(estimator, family, n_trials, name):
    whole, n_refused = estimator.__getstate__(), 0
    parts = list(walk(whole["_model"], ("_model",)))[1:]
    parts = [part for part in parts if type(reduce(getitem, part[0][:-1], whole)) is not tuple]
    arrays = [part for part in parts if isinstance(part[1], np.ndarray)]
    for rng in trials(n_trials, name):
        state, changes = copy.deepcopy(whole), []
        chosen = [
            rng.choice(rng.choice([arrays, arrays, parts])) for _ in range(rng.choice([1, 2]))
        ]
        for path, value in sorted(chosen, key=lambda part: -len(part[0])):  # inner parts first
            changes.append((path, damage_value(value, rng)))
            reduce(getitem, path[:-1], state)[path[-1]] = changes[-1][1]
        with showing(changes):
            try:
                loaded = restore(type(estimator), state)
            except ValueError as error:
                n_refused += "damaged" in str(error)
            else:
                use(loaded, family)
    return n_refused


@pytest.mark.parametrize("case", [c for c in cases() if get_tags(c.cls()).requires_fit], ids=str)
def test_fitted_models(case):
    assert count_refusals(case.fitted(), case.family, 20, case)


def test_compact_models():
    model = MarkovLanguageModel(3).fit(TEXTS).compact()
    assert count_refusals(model, LANGUAGE_MODEL, 100, "compact")


def test_models_from_arpa_files(tmp_path):
    MarkovLanguageModel(3).fit(TEXTS).to_arpa(tmp_path / "model.arpa")
    model = MarkovLanguageModel.from_arpa(tmp_path / "model.arpa")
    assert count_refusals(model, LANGUAGE_MODEL, 50, "arpa")
