import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sklm.io._cache import cache_path, cached


class Toy:
    def __init__(self, values, built=True):
        self.values, self.built = values, built

    def to_state(self):
        return {"parts": [{"values": self.values}], "name": "toy"}

    @classmethod
    def from_state(cls, state):
        return cls(state["parts"][0]["values"], built=False)


def get(version=1, build=lambda: Toy(np.arange(5000))):
    model = cached("toy", {"version": version}, Toy, build)
    assert model.values.tolist() == list(range(5000))
    return model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SKLM_CACHE", str(tmp_path / "new" / "cache"))
    return tmp_path / "new" / "cache"


def test_a_model_is_built_once_and_again_when_stale(folder):
    assert [get(version).built for version in (1, 1, 2, 2)] == [True, False, True, False]
    assert len(list(folder.iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data[:9000] + b"\xff" + data[9001:]],
)
def test_a_damaged_file_is_replaced(damage):
    get()
    cache_path("toy").write_bytes(damage(cache_path("toy").read_bytes()))
    assert [get().built, get().built] == [True, False]


def test_builds_at_once_leave_one_whole_file(folder):
    barrier = threading.Barrier(4)

    def build():
        barrier.wait(30)
        return Toy(np.arange(5000))

    with ThreadPoolExecutor(4) as pool:
        assert all(model.built for model in pool.map(lambda _: get(build=build), range(4)))
    assert list(folder.iterdir()) == [cache_path("toy")]
    assert not get().built


def test_the_folder_need_not_be_writable(folder):
    folder.parent.write_text("a file is in the way")
    with pytest.warns(UserWarning, match="Set SKLM_CACHE"):
        assert get().built


def test_an_interrupted_write_leaves_the_earlier_file(folder, monkeypatch):
    get()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        get(version=2)
    assert len(list(folder.iterdir())) == 1
    assert not get().built
