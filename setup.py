"""The Cython build. Everything else is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

BUILD = Path("build/cython")
SHARED = "sklm._core._cython_support"  # memoryview code, compiled once for all modules
HEADERS = sorted(map(str, Path("sklm").rglob("*.h")))

# A .pyx file with this line is compiled once more for each instruction set below.
# sklm._core.cpu picks one of the builds at import.
TEMPLATE_MARK = "# sklm: one build per instruction set"

if sys.platform == "win32":
    FLAGS = ["/O2", "/std:c++17"]
    INSTRUCTION_SETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
else:
    FLAGS = [
        "-O3",
        "-g0",
        "-std=c++17",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-fno-wrapv",
        "-fvisibility=hidden",
    ]
    INSTRUCTION_SETS = {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mfma"]}
if not sysconfig.get_platform().endswith(("x86_64", "amd64")):
    INSTRUCTION_SETS = {}

# `make fuzz` names the sanitizers to build with.
LINK_FLAGS = []
if sanitizers := os.environ.get("SKLM_SANITIZE"):
    LINK_FLAGS = [f"-fsanitize={sanitizers}"]
    FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-omit-frame-pointer"]


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    """Describe one compiled module."""
    return Extension(
        name,
        [source.as_posix()],
        language="c++",
        include_dirs=["sklm/_core"],
        depends=HEADERS,
        extra_compile_args=FLAGS + flags,
        extra_link_args=LINK_FLAGS,
    )


def extensions(source: Path) -> list[Extension]:
    """Describe the modules that one .pyx file becomes."""
    name = ".".join(source.with_suffix("").parts)
    modules = [extension(name, source, [])]
    if TEMPLATE_MARK in source.read_text(encoding="utf-8"):
        for suffix, flags in INSTRUCTION_SETS.items():
            stub = BUILD / f"{name.replace('.', '_')}_{suffix}.pyx"
            if not stub.exists():
                stub.parent.mkdir(parents=True, exist_ok=True)
                stub.write_text(f'include "{source.as_posix()}"\n', encoding="utf-8")
            modules.append(extension(f"{name}_{suffix}", stub, flags))
    return modules


def compiled_modules() -> list[Extension]:
    """Translate every .pyx file to C++."""
    sources = sorted(Path("sklm").rglob("*.pyx"))
    shared = Extension(SHARED, [])
    return cythonize(
        [shared, *(module for source in sources for module in extensions(source))],
        build_dir=str(BUILD),
        include_path=["."],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )


# The Makefile sets SKLM_PREBUILT for an editable install of kernels that it has just built.
setup(
    ext_modules=[] if os.environ.get("SKLM_PREBUILT") else compiled_modules(),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
