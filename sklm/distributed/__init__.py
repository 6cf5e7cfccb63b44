"""Fit and predict on the partitions of Dask collections. This needs the ``dask`` extra."""

from sklm.distributed._fit import fit
from sklm.distributed._predict import predict

__all__ = ["fit", "predict"]
