"""Fixtures and settings for the whole suite."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session", autouse=True)
def _cache(tmp_path_factory):
    """Keep pretrained models out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKLM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    if not (folder := os.environ.get("SKLM_DATA")):
        pytest.skip("needs real corpora: set SKLM_DATA to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"SKLM_DATA is {folder!r}, which is no folder")
    return Path(folder).resolve()
