"""Choose among the builds of a kernel, by the processor or by ``SKLM_SIMD``."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from sklm._core._cpu import vector_level

_NAMES = ("generic", "avx2", "avx512")


def supported_instruction_sets() -> tuple[str, ...]:
    """Return the instruction sets that were built and run here, the fastest last."""
    runnable = _NAMES[1 : vector_level() + 1]
    return ("generic", *(name for name in runnable if find_spec(f"sklm._core._lattice_{name}")))


def _choose() -> str:
    supported = supported_instruction_sets()
    wanted = os.environ.get("SKLM_SIMD", "").lower() or supported[-1]
    if wanted not in supported:
        raise ImportError(
            f"SKLM_SIMD is {wanted!r}, but this machine runs only {', '.join(supported)}. "
            "Set it to one of those, or unset it."
        )
    return wanted


INSTRUCTION_SET = _choose()


def load_kernels(module: str, instruction_set: str = INSTRUCTION_SET) -> ModuleType:
    """Import the build of a compiled module for an instruction set."""
    return import_module(module if instruction_set == "generic" else f"{module}_{instruction_set}")
