"""Random modules with noisy sample profiles, and what opt-22 makes of a module and a profile."""

import random

from blockfreq import load
from blockfreq.ir.body import Attachment
from blockfreq.profile.sample.reader import read_sample_profile
from support.tools import run

# The flags of `llvm-profdata merge --sample` for each format.
FORMATS = {
    "text": ["--text"],
    "binary": ["--binary"],
    "extbinary": ["--extbinary"],
    "compressed": ["--extbinary", "--compress-all-sections"],
    "md5": ["--extbinary", "--use-md5"],
}

HEADER = """\
declare void @outside()
declare void @llvm.donothing()
declare i32 @personality(...)
attributes #0 = { "use-sample-profile" }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "random.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = !{!"branch_weights", i32 2000, i32 1}
"""


def read(path):
    return read_sample_profile(path.read_bytes(), str(path))


def convert(source, target, *flags):
    run("llvm-profdata-22", "merge", "--sample", *flags, source, "-o", target)
    return target


def opt_command(module, profile, inference):
    return [
        *("opt-22", "-passes=sample-profile", f"-sample-profile-file={profile}"),
        "-disable-sample-loader-inlining",
        f"-sample-profile-use-profi={str(inference == 'profi').lower()}",
        str(module),
    ]


def weights_in(path):
    """Return each function's entry count, and its weights by instruction."""
    found = {}
    for function in load(path):
        body = function.read_body()
        weights = {}
        for instruction in range(len(body.opcode)):
            prof = body.metadata(instruction, Attachment.PROF)
            if prof and prof[0] == "branch_weights":
                weights[instruction] = [w % 2**32 for w in prof if isinstance(w, int)]
        entry = function.read_metadata("prof")
        found[function.name] = (entry and entry[1] % 2**64, weights)
    return found


def opt_weights(module, profile, inference, output, *flags):
    run(*opt_command(module, profile, inference), *flags, "-S", "-o", output)
    return weights_in(output)


def our_weights(path, profile, inference):
    """Return what `weights_in` would, had the measurements been written into the module."""
    module = load(path)
    binding = read(profile).bind(module, inference)
    found = weights_in(path)
    for function in module:
        body = function.read_body()
        measured = binding.measure(function, body)
        entry, weights = found[function.name]
        weights |= measured.instruction_weights
        written = measured.branch_weights.keys() - measured.left_alone
        weights |= {body.terminator(b): measured.branch_weights[b] for b in written}
        if measured.entry_count is not None:
            entry = measured.entry_count % 2**64
        found[function.name] = (entry, weights)
    return found


class RandomProgram:
    """Functions of any shape that call and inline each other. Block b mostly has line b + 1."""

    def __init__(self, seed, functions, max_blocks):
        self.rng = random.Random(seed)
        self.count = functions
        self.max_blocks = max_blocks
        self.nodes = []
        self.sites = [[] for _ in range(functions)]  # (site, block, callee or None)
        self.sizes = [self.rng.randint(1, max_blocks) for _ in range(functions)]
        self.scopes = [
            self.node(
                f'distinct !DISubprogram(name: "f{f}", scope: !1, file: !1, line: {100 + f}, '
                "type: !3, spFlags: DISPFlagDefinition, unit: !0)"
            )
            for f in range(functions)
        ]
        self.graphs = [self.graph(size) for size in self.sizes]
        bodies = [self.function(f) for f in range(functions)]
        self.ir = "\n".join([*bodies, HEADER, *self.nodes, ""])
        self.profile = "".join(self.record(f) for f in range(functions))

    def write(self, folder):
        (folder / "random.ll").write_text(self.ir)
        (folder / "random.prof").write_text(self.profile)
        return folder / "random.ll", folder / "random.prof"

    def node(self, text):
        self.nodes.append(f"!{len(self.nodes) + 10} = {text}")
        return f"!{len(self.nodes) + 9}"

    def graph(self, size):
        rng = self.rng
        backward = rng.choice([0, 0.1, 0.3])
        graph = []
        for block in range(size):
            ways = 0 if block == size - 1 else rng.choice([0, *[1] * 5, *[2] * 9, 3, 5])
            graph.append(
                [
                    rng.randint(1, size - 1)
                    if rng.random() < backward
                    else rng.randint(block + 1, min(size - 1, block + 3))
                    for _ in range(ways)
                ]
            )
        return graph

    def location(self, function, offset, discriminator, inlined_at=""):
        scope = self.scopes[function]
        if discriminator:
            raw = discriminator << 1
            if discriminator > 31:
                raw = (discriminator & 0xFE0) << 2 | 64 | (discriminator & 31) << 1
            scope = self.node(
                f"!DILexicalBlockFile(scope: {scope}, file: !1, discriminator: {raw})"
            )
        tail = f", inlinedAt: {inlined_at}" if inlined_at else ""
        return self.node(f"!DILocation(line: {100 + function + offset}, scope: {scope}{tail})")

    def place(self, function, block, callee=None):
        """Return the location of a new instruction, and note its site for the profile."""
        rng = self.rng
        offset = block + 1 if rng.random() < 0.9 else rng.randint(-2, self.sizes[function])
        discriminator = rng.choice([0, 0, 0, 1, 2, 40])
        site = f"{offset % 65536}.{discriminator}" if discriminator else f"{offset % 65536}"
        self.sites[function].append((site, block, callee))
        return self.location(function, offset, discriminator)

    def nearby(self, function):
        return (function + self.rng.choice([-2, -1, 0, 1, 1, 2, 2, 3])) % self.count

    def instruction(self, function, block):
        callee = self.nearby(function)
        kind = self.rng.choice([*["store"] * 6, "call", "inlined", "pointer", "other"])
        if kind == "store":
            return f"store i32 0, ptr %p, !dbg {self.place(function, block)}"
        if kind == "other":
            name = self.rng.choice(["outside", "llvm.donothing"])
            return f"call void @{name}(), !dbg {self.place(function, block)}"
        location = self.place(function, block, callee)
        if kind == "inlined":
            location = self.location(callee, self.rng.randint(1, 2), 0, location)
            callee = self.nearby(callee)
        target = "%p" if kind == "pointer" else f"@f{callee}"
        return f"call void {target}(i1 %c, i32 %x, ptr %p), !dbg {location}"

    def terminator(self, function, block, pads):
        rng = self.rng
        labels = [f"label %b{target}" for target in self.graphs[function][block]]
        if not labels:
            text = "unreachable" if rng.random() < 0.2 else "ret void"
        elif len(labels) == 1 and rng.random() < 0.15:
            text = f"invoke void @outside() to {labels[0]} unwind label %pad{block}"
            after = rng.choice(["resume i32 0", f"br {labels[0]}"])
            where = self.place(function, block)
            pads += [f"pad{block}:", f"  landingpad i32 cleanup, !dbg {where}", f"  {after}"]
        elif len(labels) == 1:
            text = f"br {labels[0]}"
        elif rng.random() < 0.05:
            text = f"indirectbr ptr %p, [{', '.join(labels)}]"
        elif len(labels) == 2:
            text = f"br i1 %c, {labels[0]}, {labels[1]}{', !prof !4' * (rng.random() < 0.05)}"
        else:
            cases = " ".join(f"i32 {value}, {label}" for value, label in enumerate(labels[1:]))
            text = f"switch i32 %x, {labels[0]} [{cases}]"
        return f"{text}, !dbg {self.place(function, block)}" if rng.random() < 0.5 else text

    def function(self, function):
        lines = [
            f"define void @f{function}(i1 %c, i32 %x, ptr %p) #0 personality ptr @personality "
            f"!dbg {self.scopes[function]} {{"
        ]
        pads = []
        order = list(range(1, self.sizes[function]))
        if self.rng.random() < 0.3:
            self.rng.shuffle(order)
        for block in [0, *order]:
            lines.append(f"b{block}:")
            lines += [
                f"  {self.instruction(function, block)}" for _ in range(self.rng.randrange(3))
            ]
            lines.append(f"  {self.terminator(function, block, pads)}")
        return "\n".join([*lines, *pads, "}"])

    def walk(self, function):
        """Return, by block, the visits of a few random walks."""
        graph = self.graphs[function]
        visits = [0] * len(graph)
        for _ in range(8):
            block = 0
            for _ in range(4 * len(graph)):
                visits[block] += 1
                if not graph[block]:
                    break
                block = self.rng.choice(graph[block])
        return visits

    def record(self, function):
        if self.rng.random() < 0.1:
            return ""
        head = self.rng.choice([0, 1, 8, 800])
        return f"f{function}:{self.rng.choice([0, *[5000] * 30])}:{head}\n{self.lines(function, 1)}"

    def lines(self, function, depth):
        rng = self.rng
        visits = self.walk(function)
        scale = rng.choice([1, 1, 10, 1000, 1000, 10**9])
        missing = rng.choice([0, 0.2, 0.5, 0.8])
        text = ""
        for site, block, callee in self.sites[function]:
            if rng.random() < missing:
                continue
            count = max(0, round(visits[block] * scale * rng.gauss(1, 0.25) + rng.gauss(0, 0.7)))
            if callee is not None and depth < 4 and rng.random() < 6 / self.max_blocks / depth:
                text += f"{' ' * depth}{site}: f{callee}:{count}\n{self.lines(callee, depth + 1)}"
            else:
                targets = "" if callee is None else f" f{callee}:{count}"
                text += f"{' ' * depth}{site}: {count}{targets}\n"
        return text
