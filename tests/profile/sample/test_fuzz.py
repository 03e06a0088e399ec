"""Damaged sample profiles give a result or our own error, when read and when applied."""

import pytest

from blockfreq import load
from blockfreq.profile.sample.reader import is_sample_profile, read_sample_profile
from support.fuzzing import fuzz, mutate_bytes, mutate_text
from support.sampled import FORMATS, RandomProgram, convert
from support.tools import needs

CONTEXTS = b"[f0:1 @ f1]:9:3\n 1: 9 f2:4\n !Attributes: 4\n[f1:2.1 @ f0]:5:1\n 2: 5\n"
PROBES = b"f0:9:3\n 1: 9\n 2: f1:4\n  1: 4\n  !CFGChecksum: 8\n !CFGChecksum: 7\n"
BINARY_2015 = (
    b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8Sdf0\0\x09\x01\x02\x01\0\x09\0\x02\x01\x04\x01f1\0\x04"
)


@pytest.fixture
def program(tmp_path):
    """Return a function that puts a profile to every use, and a sound profile."""
    path, profile = RandomProgram(11, functions=3, max_blocks=7).write(tmp_path)
    module = load(path)
    bodies = [(function, function.read_body()) for function in module]

    def use(data):
        is_sample_profile(data)
        read = read_sample_profile(data, "mutant")
        read.merge(read).summary_metadata()
        for inference in ("profi", "classic", "llvm2015"):
            binding = read.bind(module, inference)
            for function, body in bodies:
                measured = binding.measure(function, body)
                assert measured.samples_placed <= measured.samples_total
                assert all(sign.count > 0 for sign in measured.staleness)

    return use, profile


def test_fuzz_text(program):
    use, profile = program
    text = profile.read_bytes()
    taken, refused = fuzz(use, [text, text, CONTEXTS, PROBES], 150, mutate_text)
    assert taken and refused


def test_fuzz_the_binary_form_of_2015(program):
    use, _ = program
    use(BINARY_2015)
    taken, refused = fuzz(use, [BINARY_2015], 150)
    assert taken and refused


@needs("llvm-profdata-22")
@pytest.mark.parametrize("name", list(FORMATS)[1:])
def test_fuzz_binary(program, name, tmp_path):
    use, profile = program
    texts = [profile.read_bytes()] + [CONTEXTS, PROBES] * (name != "binary")
    samples = []
    for text in texts:
        profile.write_bytes(text)
        samples.append(convert(profile, tmp_path / "sound", *FORMATS[name]).read_bytes())
    taken, refused = fuzz(use, samples, 150, mutate_bytes)
    assert taken and refused
