"""What the exact solver costs, beside the default one and beside SciPy's sparse LU.

    python benchmarks/exact.py [MODULE.ll]

Needs SciPy. Times are CPU seconds in the solver alone, with BLAS on one thread. A graph's one exit
must run once, so how far it is from 1 is the error shown.
"""

import os
import random
import sys
import time
from unittest import mock

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

import blockfreq as bf
from blockfreq.frequency.exact import solve_exact
from blockfreq.frequency.llvm import solve_llvm


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def solve_all(solve, analyses):
    for analysis in analyses:
        solve(analysis.graph.cfg, analysis.probabilities)


def compare_on_module(path):
    analyses = [bf.analyze(function) for function in bf.load(path)]
    default, exact = (
        min(timed(solve_all, solve, analyses)[0] for _ in range(7))
        for solve in (solve_llvm, solve_exact)
    )
    print(f"{path}: llvm {default:.3f} s, exact {exact:.3f} s, ratio {exact / default:.2f}\n")


def tangle(size):
    """Each block leads to the next and to a random one. The exit is taken once in 10**9 times."""
    rng = random.Random(1)
    edges = [(size - 1, "exit", 1), (size - 1, 0, 10**9)]
    for block in range(size - 1):
        edges += [(block, to, rng.randint(1, 99)) for to in (block + 1, rng.randrange(size))]
    return bf.analyze(bf.Function.from_edges(edges, entry=0))


def by_us(analysis):
    return solve_exact(analysis.graph.cfg, analysis.probabilities).freq


def by_scipy(analysis):
    cfg = analysis.graph.cfg
    shape = (cfg.block_count, cfg.block_count)
    weight = np.array(analysis.probabilities.weight)
    source = np.repeat(np.arange(cfg.block_count), np.diff(cfg.first_edge))
    share = weight / np.bincount(source, weight)[source]
    inflow = sparse.csc_array((share, (np.array(cfg.target), source)), shape=shape)
    system = sparse.eye_array(cfg.block_count, format="csc") - inflow
    return spsolve(system, np.eye(1, cfg.block_count)[0], permc_spec="MMD_AT_PLUS_A")


def cell(solve, analysis):
    seconds, freq = timed(solve, analysis)
    return f"{seconds:.2f} s, error {abs(freq[analysis['exit'].id] - 1):.0e}"


def main():
    for path in sys.argv[1:]:
        compare_on_module(path)
    print("| Irreducible blocks | With NumPy | Without | SciPy |\n" + "| --- " * 4 + "|")
    for size in (2_000, 5_000, 20_000):
        analysis = tangle(size)
        with mock.patch.dict(sys.modules, {"blockfreq.frequency.dense_numpy": None}):
            without = cell(by_us, analysis)
        print(f"| {size:,} | {cell(by_us, analysis)} | {without} | {cell(by_scipy, analysis)} |")


if __name__ == "__main__":
    main()
