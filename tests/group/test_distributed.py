import os
import signal

import pyarrow as pa
import pytest
from brute_force import edited_texts
from distributed import Client, LocalCluster, WorkerPlugin
from pyarrow import parquet

import dokima
from dokima.core.errors import DokimaError


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


@pytest.fixture
def shards(tmp_path):
    texts = [text for seed in range(10) for text in edited_texts(seed)]
    folder = tmp_path / "shards"
    folder.mkdir()
    for shard in range(3):  # dealt in turn, so that most twins lie in different files
        own = texts[shard::3]
        documents = ["book", "book"] + [None] * (len(own) - 2)
        table = pa.table({"text": own, "label": [len(text) % 2 for text in own], "document": documents})
        parquet.write_table(table, folder / f"{shard}.parquet", row_group_size=100)
    return folder


def assert_same_as_local(shards, cluster):
    local, out = dokima.split(shards, approximate=True), shards.parent / "out.parquet"
    remote = dokima.split(shards, out, approximate=True, scheduler=cluster.scheduler_address)
    assert remote.to_json() == local.to_json()
    assert parquet.read_table(out).equals(local.table)


def test_a_cluster_gives_the_local_result(shards, cluster):
    assert_same_as_local(shards, cluster)


def test_partition_columns_reach_the_output(shards, cluster):
    for path in list(shards.iterdir()):
        (folder := shards / f"source={path.stem}").mkdir()
        path.rename(folder / path.name)
    assert_same_as_local(shards, cluster)
    assert set(parquet.read_table(shards.parent / "out.parquet")["source"].to_pylist()) == {"0", "1", "2"}


def test_a_worker_killed_midway_changes_nothing(shards, cluster, tmp_path):
    marker = tmp_path / "killed"

    class DieOnce(WorkerPlugin):
        started = 0

        def setup(self, worker):
            self.chosen = worker.name == 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.chosen and self.started > 1 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with Client(cluster) as client:
        client.register_plugin(DieOnce())
    assert_same_as_local(shards, cluster)
    assert marker.exists()


def test_a_worker_names_the_row_that_is_too_long(tmp_path, cluster):
    parquet.write_table(pa.table({"text": ["a", "b", "c" * 1_000_001]}), tmp_path / "in.parquet", 1)
    with pytest.raises(DokimaError, match=r"in\.parquet, row 3"):
        dokima.split(
            tmp_path / "in.parquet",
            tmp_path / "out.parquet",
            approximate=True,
            scheduler=cluster.scheduler_address,
        )


def test_other_formats_are_refused(tmp_path, cluster):
    (tmp_path / "in.csv").write_text("text\nhello\n")
    with pytest.raises(DokimaError, match="Parquet files only"):
        dokima.split(
            tmp_path / "in.csv",
            tmp_path / "out.parquet",
            approximate=True,
            scheduler=cluster.scheduler_address,
        )
