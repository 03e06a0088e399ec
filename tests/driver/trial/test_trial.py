"""`hints --try`. Its counts are held against the program's own text, and against callgrind's."""

import os
import re
from pathlib import Path

import pytest

import blockfreq as bf
from blockfreq.driver.trial import job
from blockfreq.driver.trial.replica import Replica
from support.projects import captures, inside, succeed
from support.tools import blockfreq, needs, run

pytestmark = [*captures, needs("valgrind", "patch")]

# A hint on line 3 saves one jump in each round but the rare ones, which then take one or two. One
# in work.c can save too little, since that runs only in those.
FILES = {
    "step.h": """void work(int);
__attribute__((noinline)) static int step(int i, int sum) {
  if (i % 500 == 0) work(i);
  return sum + i % 3; }
""",
    "work.c": "volatile int sink;\nvoid work(int i) { if (i == 7000) sink = 0; sink = i; }\n",
    "main.c": r"""#include <stdio.h>
#include "step.h"
int main(void) {
  int rounds = 0, sum = 0;
  scanf("%d", &rounds);
#pragma nounroll
  for (int i = 0; i < rounds; i++) sum = step(i, sum);
  printf("%d\n", sum);
  return fprintf(fopen("result", "w"), "%d\n", sum) < 0;
}
""",
    # It knows no header, and names its folder in full, as generated makefiles do.
    "Makefile": """{0}/main: main.o libwork.a
\tcc main.o libwork.a -o {0}/main
libwork.a: work.o
\tar rc $@ $^
%.o: {0}/%.c
\tcc -O2 -g -c $< -o $@
install:
\ttouch ../installed
""",
    "rounds": "400000\n",
}


@pytest.fixture(autouse=True)
def coarse_trial(monkeypatch):
    monkeypatch.setattr(job, "_MAX_RUNS", 5)
    monkeypatch.setattr(job, "_MIN_GAIN", 0.01)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with inside(tmp_path_factory.mktemp("trial")):
        os.mkdir("project")
        os.chdir("project")
        for name, text in FILES.items():
            Path(name).write_text(text.format(os.getcwd()) if name == "Makefile" else text)
        succeed(bf.build("make", hints=True))
        bf.build("make install", hints=True)
        os.unlink("../installed")
        succeed(bf.run(["sh", "-c", "./main < rounds"]))
        return Path.cwd()


def snapshot(folder):
    files = filter(Path.is_file, folder.parent.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_captured_build_is_replayed_in_a_copy(folder):
    with inside(folder):
        patch, before = bf.hint_patch(bf.load_build()), snapshot(folder)
        trial = bf.try_patch(patch)
    assert snapshot(folder) == before
    assert [str(edit.location) for edit in trial.patch.edits] == ["step.h:3"]
    assert [str(edit.location) for edit in trial.dropped] == ["work.c:2"]
    (workload,) = trial.workloads
    saved = workload.taken_jumps.before - workload.taken_jumps.after
    assert 399_200 - 2 * 800 <= saved <= 399_200
    assert workload.taken_jumps.noise == 0
    assert workload.instructions.before > 400_000 * 5 and workload.seconds.before > 0
    assert (workload.changed_outputs, workload.varying_outputs) == ([], [])


def test_sources_are_tried_and_the_report_is_a_patch(tmp_path):
    for name in ("step.h", "work.c", "main.c", "rounds"):
        (tmp_path / name).write_text(FILES[name])
    with inside(tmp_path), open("rounds") as rounds:
        words = ["hints", "main.c", "work.c", "--run=", "--try", "--top=1"]
        report = blockfreq(*words, stdin=rounds).stdout
        assert Path("step.h").read_text() == FILES["step.h"]
        run("patch", "-p1", input=report)
        run("clang-22", "-O2", "main.c", "work.c", "-lm", "-o", "main")
        options = ["--tool=callgrind", "--callgrind-out-file=counts"]
        run("valgrind", *options, "./main", input=b"400000")
        total = int(re.search(r"totals: (\d+)", Path("counts").read_text())[1])
    after = re.search(rb"instructions +[\d,]+ +([\d,]+)", report)[1]
    assert int(after.replace(b",", b"")) == pytest.approx(total, rel=0.002)  # paths differ
    assert b"The output is the same." in report


def test_a_workload_that_lacks_its_input_is_refused(folder):
    with inside(folder):
        patch = bf.hint_patch(bf.load_build())
        try:
            Path("rounds").write_text("")
            with pytest.raises(bf.BlockfreqError, match=r"far less.*< FILE"):
                bf.try_patch(patch)
        finally:
            Path("rounds").write_text(FILES["rounds"])


def test_without_valgrind_it_says_what_to_install(folder, tmp_path):
    process = blockfreq("hints", "--try", check=False, cwd=folder, env={"PATH": str(tmp_path)})
    assert (process.returncode, process.stdout) == (2, b"")
    assert b"apt install valgrind" in process.stderr


def test_a_copy_respells_its_own_folders_and_links_to_all_else(tmp_path):
    root, sources = tmp_path / "build", tmp_path / "code" / "src"
    sources.mkdir(parents=True)
    (root / ".blockfreq").mkdir(parents=True)
    (tmp_path / "input").write_text("data")
    (sources / "a.c").write_text("")
    (root / "flags").write_text(f"-I{sources} /alias/x /usr{root} {tmp_path}2")
    (root / "link").symlink_to(sources / "a.c")
    home = tmp_path / "scratch" / "tree"
    copy = Replica(home, str(root), [f"{sources}/a.c"], {"/alias": str(root)}, f"{root}/.blockfreq")
    here = Path(copy.locate(str(root)))
    assert (here / "flags").read_text() == f"-I{home}{sources} {here}/x /usr{root} {tmp_path}2"
    assert (here / "flags").stat().st_mtime_ns == (root / "flags").stat().st_mtime_ns
    assert (here / "link").resolve() == Path(f"{home}{sources}/a.c")
    assert (here / "../input").read_text() == "data"
    assert sorted(os.listdir(here)) == ["flags", "link"]


@pytest.mark.parametrize(
    ("jumps", "instructions", "pays"),
    [
        ((900, 1000), (5000, 5000), True),
        ((995, 995), (5000, 5000), False),  # within the margin
        ((800, 1050), (5000, 5000), False),  # it harms one workload
        ((900, 1000), (6000, 5000), False),  # the jumps cost less than the instructions
    ],
)
def test_what_pays(jumps, instructions, pays):
    without = dict.fromkeys("ab", job.Cost(1000, 5000))
    having = dict(zip("ab", map(job.Cost, jumps, instructions), strict=True))
    assert job._pays(without, having, dict.fromkeys("ab", 10), is_needed=True) == pays
