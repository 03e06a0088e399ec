"""`help()` shows what the source says, also of what mypyc has compiled."""

import ast
import enum
import inspect
import pydoc
from pathlib import Path

import pytest

import blockfreq as bf


def definition(value):
    """The compiled build installs each module's source beside it."""
    path = Path(bf.__file__).parent.joinpath(*value.__module__.split(".")[1:])
    source = path.with_suffix(".py").read_bytes()
    return next(n for n in ast.parse(source).body if getattr(n, "name", "") == value.__name__)


@pytest.mark.parametrize("name", bf.__all__)
def test_a_public_name_shows_its_docstring(name):
    value = getattr(bf, name)
    page = pydoc.render_doc(value, renderer=pydoc.plaintext)
    node = definition(value)
    assert ast.get_docstring(node)
    assert inspect.getdoc(value) == ast.get_docstring(node)
    if isinstance(value, enum.EnumType):
        return  # mypyc wraps an enumeration's properties in objects that hold no docstring
    members = [n for n in node.body if isinstance(n, ast.FunctionDef) and n.name[0] != "_"]
    for text in filter(None, map(ast.get_docstring, [node, *members])):
        assert text.splitlines()[0] in page
