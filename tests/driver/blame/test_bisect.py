"""The search of a large module, held against a dump after every pass, and how it runs opt."""

import sys
import time

import pytest

import blockfreq as bf
from blockfreq.driver.blame import bisect as search
from blockfreq.toolchain.opt import Opt
from support.tools import CASES, needs

pytestmark = needs("opt-22")

CASE = (CASES / "rotate-two-exits.ll").read_bytes()


def loaded(passes, folder):
    opt = Opt(None, passes, (), folder)
    opt.load(CASE, "in.ll")
    return opt


@pytest.mark.parametrize("case", ["rotate-two-exits.ll", "partial-unroll.ll", "blame/tre-entry.ll"])
def test_the_longest_ranges_lead_to_the_same_findings(case, monkeypatch):
    exact = bf.blame(CASES / case, "default<O2>")
    monkeypatch.setattr(search, "_BYTES_FOR_EVERY_PASS", 0)
    monkeypatch.setattr(search, "_BYTES_FOR_EVERY_CHANGE", 0)
    monkeypatch.setattr(search, "_FIRST_RANGES", 0.01)
    assert bf.blame(CASES / case, "default<O2>") == exact != []


def test_the_log_shows_which_rotation_changed_its_loop(tmp_path):
    runs = loaded("function(loop(loop-rotate,loop-rotate,no-op-loop))", tmp_path).runs
    assert [run.shows_new_graph for run in runs if run.name == "LoopRotatePass"] == [True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets us size a pipe")
def test_opt_waits_for_its_dumps_to_be_read_and_is_never_stopped(tmp_path):
    """The kernel hangs up a process group with a stopped member, once its parent has exited."""
    import psutil

    opt = loaded(f"function({','.join(['no-op-function'] * 3000)})", tmp_path)
    wanted = range(10, 3001, 10)
    dumps = opt.modules_after(wanted)
    assert next(dumps)[0] == 10
    time.sleep(0.3)
    (process,) = [each for each in psutil.Process().children() if "opt" in each.name()]
    assert process.status() != psutil.STATUS_STOPPED
    assert len(list(tmp_path.rglob("*-before.ll"))) < len(wanted) / 2
    assert [number for number, _ in dumps] == list(wanted[1:])
