"""Import optional dependencies when they are first needed."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import ``module``, or name the ``extra`` of sklm that installs it."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise  # the package is there, but something that it needs is not
        raise ImportError(
            f"This needs {package}, which is not installed. It comes with sklm's {extra!r} extra: "
            f"pip install 'sklm[{extra}]'",
            name=package,
        ) from error
