"""The batch on a real Dask cluster, on loopback."""

import os
import socket

import pytest

import blockfreq as bf
from blockfreq.driver import executors
from blockfreq.support.errors import ToolError
from support.random_ir import random_module
from support.tools import blockfreq

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_same_output_and_survives_a_lost_worker(tmp_path):
    build = tmp_path / "build"
    build.mkdir()
    for seed in range(8):  # the comment makes each file a task of its own
        (build / f"{seed}.ll").write_text(random_module(seed, functions=2) + ";" * 300_000)
    fatal_file, grave = str(build / "4.ll"), str(tmp_path / "grave")

    def frequencies(analysis):
        return [block.frequency for block in analysis]

    def die_once(analysis):
        if analysis.function.module.path == fatal_file and not os.path.exists(grave):
            os.mkdir(grave)
            os._exit(1)
        return frequencies(analysis)

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        there = blockfreq("show", build, "--format=csv", "--scheduler", cluster.scheduler_address)
        results = list(bf.analyze_files(build, die_once, executor=client.get_executor(pure=False)))
    assert there.stdout == blockfreq("show", build, "--format=csv").stdout
    assert os.path.exists(grave)
    assert [r.values for r in results] == [r.values for r in bf.analyze_files(build, frequencies)]


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ToolError, match="cannot reach"), executors.dask_cluster(address):
            pass
