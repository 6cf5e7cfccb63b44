"""The package as a whole."""

import pickle

import pytest

import sklm
from tests.support.discovery import public_callables
from tests.support.process import run_python

CLASSES = {name: value for name, value in public_callables().items() if isinstance(value, type)}

# scikit-learn imports some of these itself where it can, so they are made to look uninstalled.
WITHOUT_EXTRAS = """
import sys

class Uninstalled:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] in extras:
            asked.add(name)
            raise ModuleNotFoundError(name, name=name)

extras = set(
    "dask distributed faker hmmlearn matplotlib pandas polars skops torch wordfreq".split()
)
asked = set()
sys.meta_path.insert(0, Uninstalled())
import sklearn.base, sklearn.model_selection
asked.clear()
import sklm
assert not asked, asked
print(sklm.MarkovLanguageModel().fit(["tea is hot"]).predict(["tea"])[0])
"""


def test_importing_needs_no_extra():
    result = run_python(WITHOUT_EXTRAS)
    assert result.stdout.strip() == "is", result.stderr


@pytest.mark.parametrize("name", CLASSES)
def test_classes_belong_to_their_public_module(name):
    assert f"{CLASSES[name].__module__}.{CLASSES[name].__qualname__}" == name


@pytest.mark.parametrize("sentinel", [sklm.END, sklm.UNKNOWN], ids=repr)
def test_sentinels_keep_their_identity_and_are_no_strings(sentinel):
    assert pickle.loads(pickle.dumps(sentinel)) is sentinel
    assert not isinstance(sentinel, str)
