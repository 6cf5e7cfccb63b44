"""One cluster of separate processes for all the tests that need it."""

import dask
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context


@pytest.fixture(scope="package")
def _light_workers():
    """Fork workers from a server that has done the imports, and switch off their monitors."""
    settings = {
        "distributed.worker.multiprocessing-method": "forkserver",
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }
    with dask.config.set(settings):
        modules = ["distributed", "dask.bag", "dask.dataframe", "pytest", "sklm"]
        get_mp_context().set_forkserver_preload(modules)
        yield


@pytest.fixture(scope="package")
def cluster(_light_workers, tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as started,
        Client(started, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    """Run Dask's work on the cluster."""
    with cluster.as_current(), dask.config.set(scheduler="distributed"):
        yield cluster
    cluster.wait_for_workers(2, timeout=120)  # a nanny replaces one that a test has killed


@pytest.fixture(autouse=True)
def _in_process():
    """Without the cluster, run tasks here. Lists in DataFrames stay lists."""
    with dask.config.set({"scheduler": "sync", "dataframe.convert-string": False}):
        yield
