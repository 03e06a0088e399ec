"""Weighted graphs for testing solvers: a list, by block, of (target, weight) lists."""

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.cfg import cfg_from_successors
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason


def solver_input(graph):
    """Return the (cfg, probabilities) of a graph whose weights sum to 1 to 2**32 - 1 per block."""
    cfg = cfg_from_successors([[target for target, _ in edges] for edges in graph])
    prob, raw = [], []
    for edges in graph:
        total = sum(weight for _, weight in edges)
        prob += [(weight * 2**31 + total // 2) // total for _, weight in edges]
        raw += [float(weight) for _, weight in edges]
    return cfg, Probabilities(vec[i64](prob), vec[float](raw), [Reason.WEIGHTS] * len(graph))


def random_graph(rng, size, weights=(0, 1, 1, 2, 3, 10, 1000, 10**6), backward=0.3, degree=3):
    """Return a graph with dead blocks, repeated targets, and endless and irreducible loops."""
    graph = []
    for block in range(size - 1):
        edges = []
        for _ in range(rng.randint(1, degree)):
            if block and rng.random() < backward:
                target = rng.randint(1, block)
            else:
                target = min(size - 1, block + rng.choice((1, 1, 2, 3, rng.randint(1, size))))
            edges.append((target, rng.choice(weights)))
        if not any(weight for _, weight in edges):
            edges[0] = (edges[0][0], 1)
        graph.append(edges)
    return [*graph, []]


def nested_loops(depth, stay, leave=1):
    """Return an entry, `depth` headers, their latches from the innermost out, and an exit."""
    headers = [[(block + 1, 1)] for block in range(depth + 1)]
    latches = [[(depth - k, stay), (depth + k + 2, leave)] for k in range(depth)]
    return [*headers, *latches, []]


def as_ir(name, graph, header_weights=None):
    """Return the graph as a function whose block k is named bk."""
    lines = [f"define void @{name}(i32 %x) {{"]
    for block, edges in enumerate(graph):
        if not edges:
            lines.append(f"b{block}: ret void")
            continue
        cases = " ".join(f"i32 {k}, label %b{target}" for k, (target, _) in enumerate(edges[1:]))
        weights = ", ".join(f"i32 {weight}" for _, weight in edges)
        line = f"b{block}: switch i32 %x, label %b{edges[0][0]} [{cases}]"
        line += f', !prof !{{!"branch_weights", {weights}}}'
        if header_weights and block in header_weights:
            line += f', !irr_loop !{{!"loop_header_weight", i64 {header_weights[block]}}}'
        lines.append(line)
    return "\n".join([*lines, "}\n"])
