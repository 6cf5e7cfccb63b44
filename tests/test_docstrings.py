"""Every public class and function has an example, and every example runs."""

import doctest
import inspect

import pytest

from tests.support.discovery import public_callables, public_packages

PUBLIC = public_callables()


def docstrings():
    """Return the docstrings of public names and their members, inherited ones only once."""
    names = {inspect.getdoc(value) or "": name for name, value in PUBLIC.items()}
    for value in PUBLIC.values():
        for owner in getattr(value, "__mro__", ()):
            if owner.__module__.startswith("sklm"):
                for member in vars(owner):
                    if member[0] != "_" or member == "__call__":
                        text = inspect.getdoc(getattr(owner, member)) or ""
                        names.setdefault(text, f"{owner.__name__}.{member}")
    for package in public_packages():
        names.setdefault(package.__doc__ or "", package.__name__)
    return [pytest.param(name, text, id=name) for text, name in names.items() if ">>>" in text]


@pytest.mark.parametrize("name", PUBLIC)
def test_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(PUBLIC[name].__doc__ or "")


@pytest.mark.parametrize(("name", "text"), docstrings())
def test_example_runs(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    result = runner.run(example, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)
