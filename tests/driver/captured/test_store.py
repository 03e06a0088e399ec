"""The stored format: each released version opens, and a damaged store is refused."""

import gzip
import json
import shutil

import pytest

import blockfreq as bf
from support.projects import calls, inside
from support.tools import CASES, blockfreq


@pytest.fixture
def store(tmp_path):
    """tests/projects/make as version 1 stored it, after `./count 1000` and `./other 10`."""
    with inside(tmp_path):
        yield shutil.copytree(CASES / "stores" / "1", tmp_path / ".blockfreq")


def test_version_1_opens(store):
    counted = calls()
    assert counted["digits.c", "digit_sum"] == 1010
    assert counted["count.c", "main"] == counted["other.c", "main"] == 1
    assert calls(workloads="other")["digits.c", "digit_sum"] == 10
    assert [each.code for each in bf.check(bf.load_build())] == ["wrong-hint"]


def test_a_newer_version_is_refused(store):
    (store / "version").write_text("2\n")
    for command in (["hot"], ["build", "--", "true"], ["run", "--", "true"]):
        process = blockfreq(*command, check=False)
        assert process.returncode == 2
        assert b"from a newer blockfreq" in process.stderr


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda d: d[::-1], None])
def test_damage_to_any_file_is_refused_or_does_not_matter(store, damage):
    whole = calls()
    refused = []
    for path in sorted(path for path in store.rglob("*") if path.is_file()):
        content = path.read_bytes()
        path.unlink()
        if damage is not None:
            path.write_bytes(damage(content))
        try:
            assert calls() == whole
        except bf.InputError as error:
            assert "is damaged" in str(error)
            refused.append(path.name)
        path.write_bytes(content)
    assert "index.json.gz" in refused
    assert len(refused) > 10


@pytest.mark.parametrize(
    "change",
    [
        lambda index: index.pop("units"),
        lambda index: index["units"].pop(0),
        lambda index: index["units"][0].update(outputs=[]),
        lambda index: index["runs"][0].update(counts=3),
        lambda index: index.update(root=None),
    ],
)
def test_an_index_that_was_edited_is_refused(store, change):
    path = store / "index.json.gz"
    index = json.loads(gzip.decompress(path.read_bytes()))
    change(index)
    path.write_bytes(gzip.compress(json.dumps(index).encode()))
    with pytest.raises(bf.InputError, match="is damaged"):
        calls()


def test_without_a_store_the_remedy_is_named(tmp_path):
    process = blockfreq("check", cwd=tmp_path, check=False)
    assert process.returncode == 2
    assert b"blockfreq build -- make" in process.stderr
