"""Weights and entry counts, against opt-22 and against the printouts of 2015."""

import re

import pytest

from blockfreq import load
from blockfreq.support.errors import InputError
from support.sampled import (
    FORMATS,
    RandomProgram,
    convert,
    opt_weights,
    our_weights,
    read,
    weights_in,
)
from support.tools import LLVM_TESTS, blockfreq, needs, needs_llvm_tests

needs_opt = needs("opt-22", "llvm-profdata-22")
INFERENCES = ["classic", "profi"]


@needs_opt
@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize(("seed", "name"), list(enumerate(FORMATS)))
def test_annotate_equals_opt_on_random_graphs(seed, name, inference, tmp_path):
    module, text = RandomProgram(seed, functions=50, max_blocks=14).write(tmp_path)
    profile = convert(text, tmp_path / "converted", *FORMATS[name])
    output = tmp_path / "ours.ll"
    blockfreq("annotate", module, "--profile", profile, "--inference", inference, "-o", output)
    expected = opt_weights(module, profile, inference, tmp_path / "opt.ll")
    assert sum(len(weights) for _, weights in expected.values()) > 100
    assert weights_in(output) == expected


@needs_opt
@pytest.mark.parametrize("inference", INFERENCES)
def test_large_functions_equal_opt(inference, tmp_path):
    module, profile = RandomProgram(7, functions=5, max_blocks=120).write(tmp_path)
    expected = opt_weights(module, profile, inference, tmp_path / "opt.ll")
    assert our_weights(module, profile, inference) == expected


def llvm_test_pairs():
    """Return each test of LLVM 20 with each profile that it names."""
    pairs = []
    for module in sorted(LLVM_TESTS.glob("llvm20/SampleProfile/*.ll")):
        for name in sorted(set(re.findall(r"%S/Inputs/([\w.-]+)", module.read_text()))):
            profile = module.parent / "Inputs" / name
            if profile.suffix not in (".txt", ".map", ".ll", ".text") and profile.exists():
                pairs.append((module, profile))
    return pairs


# opt passes over a module in which no function has "use-sample-profile", and we do not.
WITHOUT_OPT_IN = {"flattened.ll", "inline-act.ll", "nodebug.ll"}


@needs_opt
@needs_llvm_tests
def test_llvms_own_tests_equal_opt(tmp_path):
    compared = 0
    for module, profile in llvm_test_pairs():
        if module.name in WITHOUT_OPT_IN or profile.name.startswith("bad"):
            continue
        try:
            ours = [our_weights(module, profile, inference) for inference in INFERENCES]
        except InputError as error:
            assert re.search("has no pseudo-probes|gcov profile|no debug locations", str(error))
            continue
        for inference, found in zip(INFERENCES, ours, strict=True):
            expected = opt_weights(module, profile, inference, tmp_path / "opt.ll")
            assert found == expected, (module.name, profile.name, inference)
        compared += 1
    assert compared > 70


@needs_opt
@pytest.mark.parametrize("name", ["text", "md5"])
def test_the_summary_equals_opts(name, tmp_path):
    module, text = RandomProgram(8, functions=10, max_blocks=6).write(tmp_path)
    profile = text if name == "text" else convert(text, tmp_path / "p", *FORMATS[name])
    opt_weights(module, profile, "profi", tmp_path / "opt.ll")
    flags = load(tmp_path / "opt.ll").read_named_metadata("llvm.module.flags")
    assert (1, "ProfileSummary", read(profile).summary_metadata()) in flags


@needs_llvm_tests
@pytest.mark.parametrize(
    ("test", "profile", "lines"),
    [
        ("branch", "branch.prof", 7),
        ("calls", "calls.prof", 4),
        ("discriminator", "discriminator.prof", 4),
        ("fnptr", "fnptr.prof", 6),
        ("fnptr", "fnptr.binprof", 6),
        ("propagate", "propagate.prof", 8),
    ],
)
def test_the_tests_of_2015_give_their_probabilities(test, profile, lines):
    """Their CHECK lines have each probability as a fraction, which we round as LLVM now does."""
    folder = LLVM_TESTS / "llvm2015" / "SampleProfile"
    module, profile = folder / f"{test}.ll", folder / "Inputs" / profile
    shown = blockfreq("show", module, "--profile", profile, "--inference=llvm2015", "--format=llvm")
    checks = re.findall(r"edge (\S+) -> (\S+) \D+(\d+) / (\d+)", module.read_text())
    assert len(checks) == lines
    for source, target, taken, total in checks:
        numerator = (int(taken) * 2**31 + int(total) // 2) // int(total)
        percent = f"{100 * numerator / 2**31:.2f}%{' [HOT edge]' * (numerator > 0x66666666)}"
        line = f"edge %{source} -> %{target} probability is {numerator:#010x} / 0x80000000"
        assert f"{line} = {percent}\n" in shown.stdout.decode()
