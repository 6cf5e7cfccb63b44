"""`make fuzz` runs the kernels that it has built, and not those built in place."""

import os
import sys
from pathlib import Path

import pytest

import sklm


@pytest.mark.fuzz
@pytest.mark.skipif("SKLM_SANITIZE" not in os.environ, reason="is for make fuzz")
def test_the_kernels_are_sanitized():
    names = {name for name in sys.modules if name.startswith("sklm.")}
    modules = [sys.modules[name] for name in names - {"sklm._core._cython_support"}]  # Cython's own
    kernels = [path for each in modules if (path := Path(each.__file__)).suffix == ".so"]
    assert kernels
    for path in kernels:
        assert path.is_relative_to(Path(sklm.__file__).parent)
        assert b"__asan_report_load" in path.read_bytes(), path
        assert b"__ubsan_handle" in path.read_bytes(), path
