"""Programs and models from every release go on working."""

import json
import lzma
import pickle

import pytest

from sklm._core.storage import FORMAT_VERSION
from tests.released.record import API, FOLDER, answers, public_api
from tests.support.discovery import public_estimators

STORED = sorted(FOLDER.glob("format-*/*.pickle.xz"))
RECORD = "Run python -m tests.released.record."


def test_no_public_name_or_parameter_has_changed():
    assert set(API.read_text("utf-8").splitlines()) - public_api() == set()


def test_every_public_name_and_parameter_is_pinned():
    assert public_api() - set(API.read_text("utf-8").splitlines()) == set(), RECORD


@pytest.mark.parametrize("cls", public_estimators(), ids=lambda cls: cls.__name__)
def test_every_estimator_is_stored_in_the_current_format(cls):
    assert FOLDER / f"format-{FORMAT_VERSION}" / f"{cls.__name__}.pickle.xz" in STORED, RECORD


def approximately(value):
    """Let numbers differ as they do between processors."""
    if isinstance(value, list):
        return list(map(approximately, value))
    if isinstance(value, dict):
        return {key: approximately(each) for key, each in value.items()}
    return pytest.approx(value, rel=1e-4, abs=1e-6) if isinstance(value, float) else value


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_model_gives_its_answers(path):
    expected = json.loads(path.with_suffix("").with_suffix(".json").read_text("utf-8"))
    estimator = pickle.loads(lzma.decompress(path.read_bytes()))
    found = answers(estimator, expected["answers"], expected["queries"])
    assert found == approximately(expected["answers"])
