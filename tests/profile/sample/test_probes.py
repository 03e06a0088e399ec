"""Pseudo-probes, fresh and stale, against opt-22."""

import json
import random
import re

import pytest

import blockfreq as bf
from blockfreq.ir.instructions import Op
from blockfreq.profile.cursor import name_hash
from blockfreq.profile.sample.probes import read_checksums, read_probe
from blockfreq.profile.sample.records import offset_of
from support.sampled import convert, opt_weights, weights_in
from support.tools import needs, run

pytestmark = needs("clang-22", "opt-22", "llvm-profdata-22")

FUNCTIONS = 24


def statements(rng, callees, depth=0):
    """Return a random list of C statements."""

    def one():
        if depth > 1 or rng.random() < 0.5:
            return f"{rng.choice(callees)}(x);"
        word = rng.choice(["if", "if", "while"])
        inner = "\n".join(statements(rng, callees, depth + 1))
        return f"{word} (test({rng.randrange(99)})) {{\n{inner}\n}}"

    return [one() for _ in range(rng.randint(1, 3) if depth else 6)]


def versions(seed):
    """Return a program, and the same with statements added and removed, and a function renamed."""
    rng = random.Random(seed)
    outside = [f"out{n}" for n in range(8)]
    old = [
        statements(rng, outside + [f"f{m}" for m in range(n)][-3:]) + [f"f{n - 1}(x);"] * (n > 0)
        for n in range(FUNCTIONS)
    ]
    new = [[*body] for body in old]
    for body in rng.sample(new[6:], FUNCTIONS // 3):
        body.insert(rng.randrange(6), "if (test(100))\nout0(x);")
        del body[rng.randrange(6)]

    def text(bodies):
        head = "int test(int);" + "".join(f"void {name}(int);" for name in outside)
        lines = ("\n".join(body) for body in bodies)
        return head + "".join(f"\nvoid f{n}(int x) {{\n{each}\n}}" for n, each in enumerate(lines))

    return text(old), re.sub(r"\bf5\b", "renamed", text(new))


def with_probes(text, path):
    """Return the IR of a C text as the sample loader gets it."""
    flags = ["-O2", "-gline-tables-only", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]
    ir = run("clang-22", *flags, "-xc", "-", "-o", "-", input=text.encode()).stdout
    ir = run("opt-22", "-S", "-passes=function(sroa),pseudo-probe", input=ir).stdout
    path.write_bytes(re.sub(rb"\n(attributes #\d+ = {)", rb'\n\1 "use-sample-profile"', ir))
    return path


def random_profile(ir, with_contexts, rng):
    module = bf.load(ir)
    checksums, text = read_checksums(module), []
    for function in module:
        body = function.read_body()
        calls = [i for i in range(len(body.opcode)) if body.opcode[i] == Op.CALL]
        probes = [(read_probe(body, i, body.callee_name(i)), body.callee_name(i)) for i in calls]
        names = [function.name]
        if with_contexts:
            names = [f"[{function.name}]", f"[main:{rng.randint(1, 9)} @ {function.name}]"]
        for name in names:
            text.append(f"{name}:100000:500")
            for probe, callee in probes:
                if probe is not None:
                    count = rng.randrange(1, 1000)
                    target = f" {callee}:{count}" if probe.is_call else ""
                    text.append(f" {offset_of(probe.site)}: {count}{target}")
            text.append(f" !CFGChecksum: {checksums[name_hash(function.name)]}")
    return "\n".join(text) + "\n"


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    return [with_probes(text, folder / f"{n}.ll") for n, text in enumerate(versions(0))]


@pytest.mark.parametrize("with_contexts", [False, True], ids=["flat", "contexts"])
@pytest.mark.parametrize(("version", "salvage"), [(0, None), (1, None), (1, False)])
def test_the_weights_equal_opts(modules, version, salvage, with_contexts, tmp_path):
    (tmp_path / "text").write_text(random_profile(modules[0], with_contexts, random.Random(0)))
    path = convert(tmp_path / "text", tmp_path / "binary", "--extbinary")
    text = bf.annotate(bf.load(modules[version]), bf.load_profile(path, salvage=salvage))
    (tmp_path / "ours.ll").write_text(text)
    flags = [f"-salvage-{what}-profile=0" for what in ("stale", "unused") if salvage is False]
    expected = opt_weights(modules[version], path, "profi", tmp_path / "opt.ll", *flags)
    assert sum(len(weights) for _, weights in expected.values()) > 100
    assert weights_in(tmp_path / "ours.ll") == expected


def test_salvage_says_what_it_recovered(modules, tmp_path):
    (tmp_path / "text").write_text(random_profile(modules[0], False, random.Random(0)))
    profile = bf.load_profile(tmp_path / "text")
    found = {f.name: bf.analyze(f, profile=profile).salvage for f in bf.load(modules[1])}
    assert found["renamed"].old_name == "f5"
    changed = [salvage for salvage in found.values() if salvage and not salvage.old_name]
    assert 0 < len(changed) <= FUNCTIONS // 3
    assert all(0 < each.recovered <= 1 and each.calls_matched <= each.calls for each in changed)


HINTED = """\
void usual(void), rare(void), extra(void), done(void);
void f(int x) {
  NEW
  if (__builtin_expect(x > 5, 0))
    usual();
  else
    rare();
  done();
}
"""
LINES = "f:3000:1000\n 2: 1000\n 3: 900 usual:900\n 5: 100 rare:100\n 6: 1000 done:1000\n"


def test_lines_are_salvaged_on_request_and_no_hint_is_judged_on_that(command, tmp_path):
    source, profile = tmp_path / "f.c", tmp_path / "f.prof"
    profile.write_text(LINES)

    def verdicts(*options):
        report = json.loads(command("hints", source, "-p", profile, "--format=json", *options).out)
        return [(hint["verdict"], hint["runs"]) for hint in report["hints"]]

    def calls_of_usual(*options):
        report = json.loads(command("show", source, "-p", profile, "--format=json", *options).out)
        return {b["name"]: b["sampled_count"] for b in report["functions"][0]["blocks"]}["if.then"]

    source.write_text(HINTED.replace("NEW", ""))
    assert verdicts() == verdicts("--salvage") == [("wrong", 1000)]
    source.write_text(HINTED.replace("NEW", "\n\nextra();"))
    assert (calls_of_usual(), calls_of_usual("--salvage")) == (100, 900)
    ((verdict, runs),) = verdicts("--salvage")
    assert verdict != "wrong" and not runs
    result = command("check", source, "-p", profile, "--salvage")
    assert "3 of 3 call sites matched" in result.out and "wrong-hint" not in result.out


def test_diff_does_not_judge_a_salvaged_function(modules, tmp_path):
    (tmp_path / "text").write_text(random_profile(modules[0], False, random.Random(0)))
    findings = bf.diff(*modules, profile=bf.load_profile(tmp_path / "text"))
    assert not findings and findings.judged
    assert "salvaged from a stale profile" in {each.cause for each in findings.not_judged}
