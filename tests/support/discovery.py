"""Find what is public, so that a new name is tested without being listed."""

import pkgutil
from importlib import import_module

from sklearn.base import BaseEstimator

import sklm


def public_packages():
    found = [each.name for each in pkgutil.iter_modules(sklm.__path__) if each.name[0] != "_"]
    return [sklm, *(import_module(f"sklm.{name}") for name in found)]


def public_callables():
    """Return each public class and function once, by its shortest dotted name."""
    names = {}
    for package in public_packages():
        for name in package.__all__:
            if callable(value := getattr(package, name)):
                names.setdefault(value, f"{package.__name__}.{name}")
    return {name: value for value, name in names.items()}


def public_estimators():
    values = (getattr(sklm, name) for name in sklm.__all__)
    return [each for each in values if isinstance(each, type) and issubclass(each, BaseEstimator)]
