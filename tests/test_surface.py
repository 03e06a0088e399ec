"""What a release has promised stays, and all that is public is in the manual.

surface.toml holds the promises. The product may offer more than it lists, but never less.
"""

import ast
import csv
import inspect
import json
import re
import tomllib
from collections import defaultdict
from functools import cache, reduce
from pathlib import Path

import pytest

import blockfreq as bf
from blockfreq.analysis.views import FLAG_NAMES
from blockfreq.audit.codes import CODES
from blockfreq.audit.machine.jumps import TakenJumps
from blockfreq.cli.main import build_parser
from blockfreq.support import limits
from support.page import serving
from support.tools import CASES, ROOT, blockfreq, needs

PINNED = tomllib.loads(Path(__file__).with_name("surface.toml").read_text(encoding="utf-8"))
SAMPLED = [CASES / "stale-samples.ll", "--profile", CASES / "stale-samples.fresh.prof"]
STALE = CASES / "stale-samples.stale.prof"
# The profile has nothing on the second file, which is therefore not judged.
COUNTED = [
    *(CASES / "misexpect-noise.ll", CASES / "unnamed-blocks.ll"),
    *("--profile", CASES / "misexpect-noise.proftext"),
]
# For each command, a run that leaves no list in its report empty.
RUNS = {
    "show": SAMPLED,
    "hot": SAMPLED,
    "vector": [CASES / "vector-rare-store.ll"],
    "check": COUNTED,
    "hints": [CASES / "hints" / "macro.c", "--run", ""],
    "score": COUNTED,
    "diff": [SAMPLED[-1], STALE, "--ir", SAMPLED[0]],
    "blame": [CASES / "hoisted-branch.ll", "--passes=default<O2>", "--reproducers=found"],
    "blame --run=": [CASES / "blame" / "miss-vector-memcheck.c"],
    "jumps": [ROOT / "examples" / "fields.c", "--run", ""],
}
TOOLS = {
    "blame": ["opt-22"],
    "blame --run=": ["clang-22", "opt-22"],
    "hints": ["clang-22"],
    "jumps": ["clang-22", "valgrind"],
}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def quoted_words(text):
    """Return the words in a page's `code spans`."""
    spans = re.findall(r"`([^`]+)`", re.sub(r"(?ms)^```.*?^```$", "", text))
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def public(name):
    return reduce(getattr, name.split("."), bf)


# The library


def test_no_public_name_is_gone():
    pinned = {name.split(".")[0] for name in [*PINNED["signatures"], *PINNED["members"]]}
    assert pinned | set(PINNED["errors"]) <= set(bf.__all__)


def test_type_checkers_see_the_names_that_resolve():
    tree = ast.parse(inspect.getsource(bf))
    (guarded,) = [
        n for n in tree.body if isinstance(n, ast.If) and ast.unparse(n.test) == "TYPE_CHECKING"
    ]
    imported = {name.asname: line.module for line in guarded.body for name in line.names}
    assert imported == {name: f"blockfreq.{home}" for name, home in bf._HOMES.items()}
    assert [public(name).__name__ for name in bf.__all__] == bf.__all__


@pytest.mark.parametrize("name", PINNED["signatures"])
def test_a_call_that_worked_still_does(name):
    promised = inspect.signature(eval(f"lambda {PINNED['signatures'][name]}: None")).parameters
    actual = inspect.signature(public(name)).parameters
    for place, old in enumerate(promised.values()):
        assert old.name in actual
        assert actual[old.name].kind == old.kind
        assert old.default is old.empty or actual[old.name].default == old.default
        assert old.kind == old.KEYWORD_ONLY or list(actual)[place] == old.name
    assert all(new.default is not new.empty for new in actual.values() if new.name not in promised)


@cache
def specimens():
    """Return a real object of each public class, and of the records inside some."""
    module, samples = bf.load(SAMPLED[0]), bf.load_profile(SAMPLED[-1])
    counters = bf.load_profile(COUNTED[-1])
    inlining = bf.load_profile(CASES / "inlined-call.prof")["outer"]
    analysis = bf.analyze(bf.load(CASES / "vector-rare-store.ll")["f"])
    location = bf.analyze(module["f"]).entry.location
    (loop,) = bf.vector_loops(analysis)
    spots, score = bf.hot(module), bf.score(module, samples)
    findings = bf.check([bf.load(COUNTED[0]), module], counters)
    hints = bf.hints(bf.load(COUNTED[0]), counters)
    with serving(module) as server:
        pass
    objects = [
        *(
            server,
            hints,
            hints[0],
            bf.Patch(*[{}] * 8)._replace(edits=[]),
            bf.Trial(*bf.Trial._fields),
        ),
        *(bf.TakenJump(*bf.TakenJump._fields), bf.TakenJumps(TakenJumps([], None))),
        *(module, module["f"], location, analysis, analysis.entry, analysis.edges[0]),
        *(analysis.loops[0], loop, loop.blocks[0], spots, spots[0], score, score.total),
        *(findings, findings[0], next(bf.analyze_files(SAMPLED[0], len))),
        *(counters, samples, inlining, bf.Reason.LOOP, bf.InputError("a.ll", "is bad")),
        *(bf.BranchProbability(1, 2), bf.BlockMass(), bf.BlockFrequency(), bf.ScaledNumber()),
    ]
    return {base.__name__: one for one in objects for base in type(one).__mro__} | {
        "Reason": bf.Reason,
        "Location.subprogram": location.subprogram,
        "Findings.not_judged": findings.not_judged[0],
        "InstrumentedProfile.functions": counters.functions[0],
        "InstrumentedProfile.summary": counters.summary,
        "FunctionSamples.lines": inlining.lines[0],
        "FunctionSamples.inlined": inlining.inlined[0],
    }


@pytest.mark.parametrize("name", PINNED["members"])
def test_no_member_is_gone(name):
    assert [m for m in PINNED["members"][name].split() if not hasattr(specimens()[name], m)] == []


def test_errors_are_caught_as_before():
    for name, bases in PINNED["errors"].items():
        assert set(bases.split()) <= {base.__name__ for base in public(name).__mro__}


def docstrings(name):
    """Return those of a function, or of a class and its methods. Compiling drops them."""
    folder = Path(bf.__file__).parent
    source = folder.joinpath(*bf._HOMES[name].split(".")).with_suffix(".py").read_bytes()
    (node,) = [node for node in ast.parse(source).body if getattr(node, "name", None) == name]
    methods = {f"{name}.{n.name}": n for n in node.body if isinstance(n, ast.FunctionDef)}
    called = {key: method for key, method in methods.items() if key in PINNED["signatures"]}
    return {key: ast.get_docstring(part) for key, part in {name: node, **called}.items()}


def test_all_that_is_public_has_a_docstring():
    assert [key for name in bf.__all__ for key, text in docstrings(name).items() if not text] == []


def test_the_library_is_in_the_manual():
    text = page("api.md").partition("## What is not public")[0]
    members = {m for listed in PINNED["members"].values() for m in listed.split() if m[0] != "_"}
    assert {*bf.__all__, *members} - quoted_words(text) == set()
    for name in bf.__all__:
        if not inspect.isclass(public(name)):
            (written,) = re.findall(rf"`{name}\((.*?)\)`", text)
            parameters = re.findall(r"(?:^|, )\*?(\w+)", written)
            assert parameters == list(inspect.signature(public(name)).parameters), name


# The command


def options_by_command():
    (commands,) = build_parser()._subparsers._group_actions
    return {
        name: {flag: action for action in parser._actions for flag in action.option_strings or [""]}
        for name, parser in commands.choices.items()
    }


@pytest.mark.parametrize("command", PINNED["flags"])
def test_no_flag_or_choice_is_gone(command):
    actions = options_by_command()[command]
    for word in PINNED["flags"][command].split():
        flag, _, choices = word.partition("=")
        assert flag in actions
        if choices:
            assert set(choices.split("|")) <= set(actions[flag].choices)
            assert actions[flag].default in (choices.split("|")[0], None)


def test_the_command_is_in_the_manual():
    words = set()
    for command, actions in options_by_command().items():
        choices = [choice for action in actions.values() for choice in action.choices or ()]
        words |= {command, *actions, *choices}
    assert words - quoted_words(page("commands.md")) == {"", "-h"}


@pytest.mark.parametrize(
    ("kind", "names", "pages"),
    [
        ("codes", set(CODES), ["check.md", "blame.md", "ci.md"]),
        ("reasons", set(bf.Reason), ["algorithms.md"]),
        ("block_flags", set(FLAG_NAMES[-1]), ["algorithms.md"]),
    ],
)
def test_names_in_reports_stay_and_are_in_the_manual(kind, names, pages):
    assert set(PINNED["names"][kind].split()) <= names
    assert names - quoted_words("".join(map(page, pages))) == set()


def keys_by_path(report):
    """Return the keys of each object in a report, by the keys that lead to it."""
    keys = defaultdict(set)
    pending = [("report", report)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, list):
            pending += [(path, item) for item in value]
        elif isinstance(value, dict):
            keys[path].update(value)
            pending += [(f"{path}.{k}".removeprefix("report."), v) for k, v in value.items()]
    return keys


@pytest.mark.parametrize("command", [pytest.param(c, marks=needs(*TOOLS.get(c, ()))) for c in RUNS])
def test_json_keys_stay_and_are_in_the_manual(command, tmp_path):
    words = *command.split(), *RUNS[command], "--format=json"
    process = blockfreq(*words, check=False, cwd=tmp_path)
    report = json.loads(process.stdout)
    keys = keys_by_path(report)
    assert report["schema"] == 1
    for path, pinned in PINNED["json"][command].items():
        assert set(pinned.split()) <= keys[path], path
    documented = quoted_words(page("commands.md").partition("## JSON")[2])
    assert set().union(*keys.values()) - documented == set()


@pytest.mark.parametrize("command", PINNED["csv"])
def test_csv_columns_keep_their_places_and_are_in_the_manual(command):
    output = blockfreq(*command.split(), *SAMPLED, "--format=csv").stdout.decode()
    columns, pinned = next(csv.reader(output.splitlines())), PINNED["csv"][command].split()
    assert columns[: len(pinned)] == pinned
    manual = page("commands.md" if command == "hot" else "whole-build.md")
    assert set(columns) - quoted_words(manual) == set()


def test_each_limit_is_in_the_manual_with_its_value():
    rows = re.findall(r"(?m)^\| ([\d,]+) .*`(MAX_\w+)` \|$", page("formats.md"))
    stated = {name: int(value.replace(",", "")) for value, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name[:4] == "MAX_"}
