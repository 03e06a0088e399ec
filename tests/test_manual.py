"""The manual's examples run, and its links lead somewhere.

Each page gets a fresh folder with the files of examples/ and tests/cases/. Its fenced blocks are
taken in order, each by its language:

    console   Each `$ ` command runs in bash, and prints what follows it, messages included.
    pycon     Runs as a doctest. The blocks of one page are one session.
    python    Runs as a script of its own.
    sh        Is not run, as it names the reader's own files. Its blockfreq commands must parse.

A `shell-session` is like a `console`, but needs a real project, so scripts/tutorials runs it.

In expected output, `...` stands for any part of a line, or alone on a line for any lines.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby

import pytest

from blockfreq.cli.main import _attach_flags, _parse
from support.tools import CASES, ROOT, needs, run
from support.transcripts import FENCED, fits, run_console

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = {
    "sh",
    "shell-session",
    "text",
    "sql",
    "yaml",
    "c",
}  # tests/report/test_tables.py runs the SQL

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_pycon(block, session):
    test = doctest.DocTestParser().get_doctest(block, session, "the manual", None, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(test, out=report.append, clear_globs=False)
    assert attempted and not failed, "".join(report)
    session.update(test.globs)


def run_python(block, folder):
    script = folder / "script.py"
    script.write_text(block, encoding="utf-8")
    run(sys.executable, script, stdin=subprocess.DEVNULL)


@needs("clang-22", "opt-22")
@every_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    for folder in (ROOT / "examples", CASES, CASES / "hints"):
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    session = {}
    for language, block in FENCED.findall(text_of(page)):
        if language == "console":
            run_console(block)
        elif language == "pycon":
            run_pycon(block, session)
        elif language == "python":
            run_python(block, tmp_path)
        else:
            assert language in NOT_RUN, f"what is a block of {language!r}?\n{block}"


def blockfreq_commands(script):
    """Yield the arguments of each call of blockfreq in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line.partition(" > ")[0], comments=True)
        for _, run_of_words in groupby(words, {"|", "&&"}.__contains__):
            program, *arguments = run_of_words
            if os.path.basename(program) == "blockfreq":
                yield arguments


def test_the_commands_that_do_not_run_parse(capsys):
    blocks = [found for page in PAGES for found in FENCED.findall(text_of(page))]
    scripts = [block for language, block in blocks if language == "sh"]
    sessions = "".join(block for language, block in blocks if language == "shell-session")
    scripts += re.findall(r"(?m)^\$ (.*)", sessions)
    # A quoted command with a file in it is whole, unlike a mention such as `blockfreq show`.
    for page in PAGES:
        scripts += re.findall(r"`(blockfreq \w+ [^`\n]*\.[^`\n]*)`", text_of(page))
    commands = [words for script in scripts for words in blockfreq_commands(script)]
    assert commands
    for words in commands:
        ours = words[: words.index("--")] if "--" in words else words
        try:
            _parse(_attach_flags(ours))
        except SystemExit:
            pytest.fail(f"blockfreq {shlex.join(words)}\n{capsys.readouterr().err}")


def anchors(page):
    """Return the fragments that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text_of(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", FENCED.sub("", text_of(page)))


@every_page
def test_the_links_resolve(page):
    def resolves(path, fragment):
        target = page.parent / path if path else page
        return target.exists() and (not fragment or fragment in anchors(target))

    assert [link for link in links(page) if not resolves(*link)] == []


def test_every_page_is_linked_to():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in links(page) if path}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [
        ("a 1\nb 2\n", True),
        ("...\na ...\n...\nb 2\n...\n", True),
        ("a 1\n", False),
        ("a ... 2\n", False),
        ("a .\nb 2\n", False),
        ("", False),
    ],
)
def test_only_dots_let_output_differ(expected, verdict):
    assert fits(expected, "a 1\nb 2\n") == verdict
