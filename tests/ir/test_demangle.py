"""C++ and Rust names: as they are shown, and as users ask for them."""

import sys

import pytest

import blockfreq as bf
from blockfreq.analysis.selection import matches_symbol
from blockfreq.ir.demangle import demangle, name_with_clone
from support.tools import CASES, blockfreq, run

ROUTE = "_ZN3net5routeERKSt6vectorIiSaIiEEPc"
PUSH = "_ZNSt6vectorIiSaIiEE9push_backERKi"
LESS = "_ZNK3BoxIiEltERKS0_"
FORMAT = "_ZN48_$LT$app..Grid$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE"
GENERIC = "_RINvNtCs1234_3app4grid4stephEB4_"


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN3net5routeEPKc", "net::route(char const*)"),
        ("\1__Z1fi", "f(int)"),
        (FORMAT, "<app::Grid as core::fmt::Display>::fmt"),
        (GENERIC, "app::grid::step::<u8>"),
        ("?size@Box@@QEAAHXZ", "Box::size(void)"),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name


@pytest.mark.parametrize("symbol", ["main", "_Z", "_Reset", "_Z1f\udcff", "_Z1f" + "P" * 100_000])
def test_other_names_stay_as_they_are(symbol):
    assert demangle(symbol) == symbol


@pytest.mark.parametrize(
    ("symbol", "fitting", "others"),
    [
        (
            ROUTE,
            [
                ROUTE,
                "route",
                "net::route",
                "net::*",
                "rou*",
                "route(std::vector<int, std::allocator<int>> const&, char*)",
            ],
            ["oute", "net", "vector", "route(int)", "other::route", "route(*)"],
        ),
        (PUSH, ["push_back", "std::vector::push_back", "vector<int*>::push_*"], ["std::push_back"]),
        (LESS, ["operator<", "Box::operator<", "Box<int>::operator<(Box<int> const&)"], ["Box"]),
        (FORMAT, ["fmt", "Grid::fmt", "<app::Grid as core::fmt::Display>::fmt"], ["Display"]),
        (GENERIC, ["step", "grid::step", "step::<u8>"], ["step::<u16>"]),
        ("_Z3maxIiET_S0_S0_", ["max", "max<int>", "int max<int>(int, int)"], ["max<long>"]),
        ("_Z4nameB5cxx11v", ["name", "name()", "name[abi:cxx11]()"], ["cxx11"]),
    ],
)
def test_patterns(symbol, fitting, others):
    assert [p for p in fitting + others if matches_symbol(symbol, p)] == fitting


def test_lookup_and_output(tmp_path):
    path = tmp_path / "names.ll"
    symbols = (ROUTE, "_Z1fi", "_Z1fd")
    path.write_text("".join(f"define void @{name}() {{\n  ret void\n}}\n" for name in symbols))
    module = bf.load(path)
    assert (module["route"].name, module["f(double)"].name) == (ROUTE, "_Z1fd")
    with pytest.raises(KeyError, match=r"f\(int\) is _Z1fi; f\(double\) is _Z1fd"):
        module["f"]
    assert blockfreq("show", path, "-f", "f(int)").stdout.startswith(b"f(int)\n")


def test_a_plain_run_imports_no_optional_library():
    arguments = ("-X", "importtime", "-m", "blockfreq", "hot", CASES / "server-loop.ll")
    log = run(sys.executable, *arguments).stderr.decode()
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {"multi_demangle", "shtab", "rich", "pandas", "networkx", "numpy"}


def test_a_clone_is_told_from_its_original_but_not_by_a_builds_suffix():
    symbols = ["_Z7numbersi", "_Z7numbersi.resume", "_Z7numbersi.llvm.123", "plain.cold.1"]
    names = ["numbers", "numbers.resume", "numbers", "plain.cold.1"]
    assert list(map(name_with_clone, symbols)) == names
