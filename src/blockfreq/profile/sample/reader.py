"""Telling the formats of sample profiles apart, by content."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from typing import Final

from blockfreq.profile.sample.binary import MAGIC_TAIL, read_binary
from blockfreq.profile.sample.profile import SampleProfile
from blockfreq.profile.sample.text import read_text
from blockfreq.support.errors import InputError

_GCOV_MAGICS: Final = (b"adcg", b"gcda")

_FIRST_TWO_LINES: Final = re.compile(rb"(?:[ \t\r]*+(?:#.*+)?\n)*+[ \t]*+(.*+)" * 2)
_HEADER: Final = re.compile(rb":[0-9]++:[0-9]++\s*+\Z")
_BODY_LINE: Final = re.compile(rb"[0-9]++(?:\.[0-9]++)?:[ \t]")


def is_sample_profile(data: bytes) -> bool:
    """Tell whether a file is meant to be a sample profile, even one that cannot be read."""
    if _is_binary(data) or data.startswith(_GCOV_MAGICS):
        return True
    lines = _FIRST_TWO_LINES.match(data.removeprefix(BOM_UTF8))
    assert lines is not None
    return bool(
        _HEADER.search(lines[1]) or _BODY_LINE.match(lines[1]) or _BODY_LINE.match(lines[2])
    )


def read_sample_profile(data: bytes, path: str) -> SampleProfile:
    if data.startswith(_GCOV_MAGICS):
        raise InputError(
            path,
            "is a gcov profile, which is GCC's format. If it holds samples, convert it with "
            "`llvm-profdata merge --sample --text`",
        )
    contents = read_binary(data, path) if _is_binary(data) else read_text(data, path)
    contents.flatten_contexts()
    return SampleProfile(path, contents)


def _is_binary(data: bytes) -> bool:
    return data.startswith(MAGIC_TAIL, 2)
