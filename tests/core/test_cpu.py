"""The choice of an instruction set."""

import pytest

from sklm._core import cpu
from tests.support.process import run_python


def test_the_variable_chooses_the_kernels_at_import():
    code = "from sklm._core import lattice; print(lattice._lattice.__name__)"
    result = run_python(code, SKLM_SIMD="generic")
    assert result.stdout.strip() == "sklm._core._lattice", result.stderr


def test_the_fastest_is_the_default(monkeypatch):
    monkeypatch.delenv("SKLM_SIMD", raising=False)
    assert cpu._choose() == cpu.supported_instruction_sets()[-1]


@pytest.mark.parametrize("wanted", ["avx512", "mmx"])
def test_a_set_that_the_processor_lacks_is_refused(wanted, monkeypatch):
    monkeypatch.setattr(cpu, "vector_level", lambda: 0)
    monkeypatch.setenv("SKLM_SIMD", wanted)
    with pytest.raises(ImportError, match=f"SKLM_SIMD is '{wanted}'.*only generic"):
        cpu._choose()


def test_each_set_has_a_build_of_its_own():
    names = cpu.supported_instruction_sets()
    files = {cpu.load_kernels("sklm._core._lattice", name).__file__ for name in names}
    assert names[0] == "generic"
    assert len(files) == len(names)
