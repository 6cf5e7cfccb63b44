"""The code in the README and the guide runs, and prints what the pages show."""

import doctest
import runpy
from importlib import import_module
from pathlib import Path

import pytest

import sklm

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.rst")), *sorted(DOCS.glob("guide/*.rst"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testfile(
        str(page), module_relative=False, optionflags=flags, encoding="utf-8", verbose=False
    )
    assert result.attempted > 0
    assert result.failed == 0


def test_the_reference_lists_every_public_class_and_function():
    listed = {
        line.strip() for line in (DOCS / "reference/index.rst").read_text("utf-8").split("\n")
    }
    packages = [path.parent.name for path in Path(sklm.__file__).parent.glob("[a-z]*/__init__.py")]
    public = {
        name if name in sklm.__all__ else f"{package}.{name}"
        for package in packages
        for name in import_module(f"sklm.{package}").__all__
    }
    assert public
    assert public - listed == set()


def test_the_demo_shows_every_job(capsys):
    runpy.run_path(str(DOCS / "demo.py"), run_name="__main__")
    sections = capsys.readouterr().out.split("\n\n")[1:]
    assert [text.split()[0] for text in sections] == [
        "Perplexity",
        "Completions",
        "Samples",
        "Tags,",
    ]
    assert all(len(text.splitlines()) >= 3 for text in sections)
