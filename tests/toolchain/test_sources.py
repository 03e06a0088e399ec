"""Sources as input. The oracle is what the programs are written to do, and clang itself."""

import json
import re

import pytest

import blockfreq as bf
from support.sources import calls, write
from support.tools import blockfreq, needs, opt_printout, run

pytestmark = needs("clang-22")

PART = """
volatile int sink;
__attribute__((noinline)) static void step(int i) {
  if (i %% 4 == 0)
    sink++;
}
void %s(void) { for (int i = 0; i < %s; i++) step(i); }
"""
MAIN = "void one(void), two(void);\nint main(void) { one(); two(); }\n"
PROJECT = {
    "a/util.c": PART % ("one", "40"),
    "b/util.c": PART.replace("volatile", "extern volatile") % ("two", "TRIPS"),
    "main.c": MAIN,
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    write(tmp_path, PROJECT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_users_own_profile_fits_from_any_folder(project, monkeypatch):
    run("clang-22", "-O2", "-fprofile-generate", "-DTRIPS=700", *PROJECT, "-o", "own")
    run("./own", env={"LLVM_PROFILE_FILE": "own.profraw"})
    profile = bf.load_profile("own.profraw")
    monkeypatch.chdir(project / "b")
    for path, count in [("util.c", 700), ("../a/util.c", 40), (project / "a/util.c", 40)]:
        module = bf.load(path, flags="-DTRIPS=700")
        assert calls([module], profile)["step"] == count
        assert bf.analyze(module["step"], profile=profile)["if.then"].count == count // 4


def test_a_profile_still_fits_when_the_tree_has_moved(project):
    profile = bf.record(*(project / name for name in PROJECT), flags="-DTRIPS=700")
    (project / "moved").mkdir()
    (project / "b").rename(project / "moved/b")
    assert calls([bf.load("moved/b/util.c", flags="-DTRIPS=700")], profile)["step"] == 700


def test_a_database_is_recorded_and_read_and_nothing_is_left_behind(project):
    build = project / "build"
    build.mkdir()
    commands = {
        "../a/util.c": "ccache gcc -Wall -Werror -MD -MF a.d -o a.o -c ../a/util.c",
        "../b/util.c": "cc '-DTRIPS=(3 + 4)' -save-temps -Wp,-MMD,b.d -ob.o -c ../b/util.c",
    }
    entries = [{"directory": str(build), "file": f, "command": c} for f, c in commands.items()]
    arguments = ["clang-22", "--coverage", "-c", "../main.c"]
    entries.append({"directory": ".", "file": str(project / "main.c"), "arguments": arguments})
    database = build / "compile_commands.json"
    database.write_text("\ufeff" + json.dumps([*entries, entries[0]]))
    before = sorted(project.rglob("*"))
    profile = bf.record(database)
    steps = [calls([module], profile).get("step") for module in bf.load_all(database)]
    assert steps == [40, 7, None]
    assert sorted(project.rglob("*")) == before


def test_flags_come_by_option_or_after_two_dashes(project):
    for words in (["--flags", "-DTRIPS=1"], ["--flags", "-lm -D TRIPS=1"], ["--", "-DTRIPS=1"]):
        shown = json.loads(blockfreq("show", "b/util.c", "--format=json", *words).stdout)
        assert [function["name"] for function in shown["functions"]] == ["two", "step"]


def test_a_source_that_does_not_compile_leaves_the_others(project):
    result = blockfreq("show", "b/util.c", "absent.c", "a/util.c", check=False)
    assert result.returncode == 2
    assert b"undeclared identifier 'TRIPS'" in result.stderr
    assert b"absent.c: there is no such source file" in result.stderr
    assert b"a/util.c:7" in result.stdout


def test_a_missing_or_foreign_compiler_is_named(project):
    result = blockfreq("show", "main.c", check=False, env={"PATH": str(project)})
    assert (result.returncode, b"cannot find clang" in result.stderr) == (2, True)
    with pytest.raises(bf.BlockfreqError, match="does not report an LLVM version"):
        bf.load("main.c", compiler="true")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "must be a compile_commands.json"),
        ("[" * 100_000, "must be a compile_commands.json"),
        ("{}", "not a list"),
        ("[]", "lists no C or C"),
        ('[{"file": "main.c"}]', 'entry 1: expected "arguments"'),
        ('[{"file": 1, "command": "cc"}]', "must be a string"),
        ('[{"file": "main.c", "command": "cc \'"}]', "No closing quotation"),
    ],
    ids=range(7),
)
def test_a_bad_database_is_refused(project, text, cause):
    write(project, {"compile_commands.json": text})
    with pytest.raises(bf.InputError, match=cause):
        bf.load("compile_commands.json")


def test_odd_file_names_stay_names(project):
    for name in ("-o.c", "@x.c", "a b;$(c).c"):
        write(project, {name: MAIN})
        assert "main" in bf.load(name)


@needs("opt-22")
def test_samples_are_read_where_clang_reads_them(project):
    write(project, {"s.prof": "step:900:100\n 1: 100\n 2: 25\n 3: 100\n"})
    flags = ["-O2", "-g1", "-fprofile-sample-use=s.prof", "-S", "-emit-llvm", "-o", "-"]
    printing = ["-mllvm", "-print-after=sample-profile"]
    (project / "own.ll").write_bytes(run("clang-22", *flags, *printing, "a/util.c").stderr)
    ours = blockfreq("show", "a/util.c", "-p", "s.prof", "-f", "step", "--format=llvm").stdout
    theirs = opt_printout("own.ll").partition(b"function 'step'")[2]
    odds = re.compile(rb"probability is (0x\w+)")
    assert odds.findall(ours) == odds.findall(theirs)
    assert b"25.00%" in ours


@needs("clang-14")
def test_an_old_clang_prints_its_ir_another_way(project):
    assert "if.then" in bf.analyze(bf.load("a/util.c", compiler="clang-14")["step"])


def test_a_file_of_flags_is_sifted_like_the_others(project):
    entry = {"file": "b/util.c", "command": "cc @outer.rsp"}
    outer = "-MD -MF util.d\r\n@inner.rsp -c b/util.c -o util.o"
    write(project, {"outer.rsp": outer, "inner.rsp": "'-DTRIPS=(3 + 4)' -save-temps"})
    write(project, {"self.rsp": "@self.rsp", "db.json": json.dumps([entry])})
    before = sorted(project.rglob("*"))
    assert "two" in bf.load("db.json")
    assert "two" in bf.load("b/util.c", flags="@inner.rsp")
    assert sorted(project.rglob("*")) == before
    with pytest.raises(bf.InputError, match="files of flags"):
        bf.load("b/util.c", flags="@self.rsp")


def test_a_file_outside_the_program_does_not_take_its_namesakes_counts(project):
    write(project, {"c/util.c": PART % ("three", "5")})
    profile = bf.record(*PROJECT, flags="-DTRIPS=700")
    assert bf.analyze(bf.load("c/util.c")["step"], profile=profile).measurement.match == "missing"


def test_clang_is_not_handed_rust(project):
    write(project, {"lib.rs": "pub fn f() {}"})
    with pytest.raises(bf.ToolError, match="needs rustc"):
        bf.load("lib.rs", compiler="clang-22")


def test_a_folder_of_raw_profiles_adds_up_and_other_flags_are_blamed(project):
    run("clang-22", "-fprofile-generate", "-DTRIPS=700", *PROJECT, "-o", "own")
    for name in "12":
        run("./own", env={"LLVM_PROFILE_FILE": f"runs [x]/{name}.profraw"})
    profile = bf.load_profile("runs [x]")
    assert calls([bf.load("a/util.c", flags="-O0")], profile)["step"] == 80
    with pytest.raises(bf.InputError, match=r"without \.profraw files"):
        bf.load_profile("a")
    write(project, {"main.c": "int main(void) { for (volatile int n = 9; n--;); }"})
    assert b"sources compile at -O2" in blockfreq("show", "main.c", "-p", "runs [x]").stderr
