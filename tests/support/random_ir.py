"""Seeded random functions that opt-22 accepts, made to reach every rule and every odd shape."""

import random

_PRELUDE = """\
declare void @plain()
declare void @chilly() cold
declare void @fatal() noreturn
declare void @llvm.trap()
declare i32 @strcmp(ptr, ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @number(ptr, ptr)
declare i32 @personality(...)
@one = global i32 0
@two = global i32 0
"""
_CALLS = ["@chilly()", "@fatal()", "@plain() cold", "@plain() noreturn", "@llvm.trap()", "@plain()"]
_WEIGHTS = [0, 0, 1, 1, 2, 3, 7, 100, 2000, 10**6, 2**31, 2**32 - 1]
_INTEGER_TESTS = ["eq", "ne", "sgt", "slt", "sge", "sle", "ugt", "ult", "uge", "ule"]
_FLOAT_TESTS = ["oeq", "one", "une", "ueq", "ord", "uno", "olt", "uge", "ogt", "true", "false"]
_OPERATORS = ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "srem"]
_CONSTANTS = {
    "i32": ["0", "0", "1", "1", "-1", "2", "4", "7", "-2147483648", "undef", "poison"],
    "ptr": ["null", "null", "@one", "@two", "undef"],
    "double": ["0.0", "1.0", "-2.5", "0x7FF8000000000000", "undef"],
}


def random_module(seed, functions, most_blocks=14):
    rng = random.Random(seed)
    bodies = [_Function(rng, rng.randint(1, most_blocks)).text(f"f{i}") for i in range(functions)]
    return _PRELUDE + "".join(bodies)


class _Function:
    def __init__(self, rng, count):
        self.rng = rng
        self.count = count
        self.weighted = rng.choice((0, 0, 0.3, 1))
        self.rare = rng.choice((0, 0.1, 0.3))
        self.backward = rng.choice((0, 0.15, 0.4))
        self.is_pad = [block > 0 and rng.random() < self.rare / 3 for block in range(count)]
        self.is_named = rng.random() < 0.8
        self.shape = [self._shape(block) for block in range(count)]
        self.sources = [[] for _ in range(count)]
        for block, (_, targets) in enumerate(self.shape):
            for target in targets:
                self.sources[target].append(block)
        self.phi_type = rng.choice(("i32", "i32", "i32", "ptr", "double"))
        self.has_phi = [bool(sources) and rng.random() < 0.6 for sources in self.sources]

    def _shape(self, block):
        rng = self.rng
        plain = [other for other in range(1, self.count) if not self.is_pad[other]]
        pads = [other for other in range(1, self.count) if self.is_pad[other]]
        ahead = [other for other in plain if other > block][:4]

        def target():
            return rng.choice(ahead if ahead and rng.random() > self.backward else plain)

        if not plain or rng.random() < (0.1 if ahead else 0.7):
            return ("unreachable" if rng.random() < 0.1 + self.rare else "ret void"), []
        if pads and rng.random() < 0.3:
            return "invoke", [target(), rng.choice(pads)]
        kind, slots = rng.choice(
            [("br", 1), ("br", 2), ("br", 2), ("br", 2), ("br", 2), ("switch", rng.randint(1, 6))]
        )
        if rng.random() < 0.03:
            kind, slots = rng.choice([("switch", rng.randint(129, 200)), ("indirectbr", 3)])
        return kind, [target() for _ in range(slots)]

    def _label(self, block):
        return f"b{block}" if self.is_named else str(block)

    def text(self, name):
        rng = self.rng
        count = rng.choice((None, None, 0, 1, 1000, 2**40, -1, -2))
        prof = "" if count is None else f' !prof !{{!"function_entry_count", i64 {count}}}'
        lines = [
            f"define void @{name}(i1 %c, i32 %i32, ptr %ptr, double %double)"
            f" personality ptr @personality{prof} {{"
        ]
        for block in range(self.count):
            lines += [f"{self._label(block)}:", *(f"  {line}" for line in self._block(block))]
        for block, sources in enumerate(self.sources):
            order = rng.sample(range(len(sources)), len(sources))
            if order != sorted(order) and rng.random() < 0.2:
                keys = ", ".join(map(str, order))
                lines.append(f"  uselistorder label %{self._label(block)}, {{ {keys} }}")
        return "\n".join([*lines, "}\n"])

    def _block(self, block):
        rng = self.rng
        lines = [self._phi(block)] if self.has_phi[block] else []
        if self.is_pad[block]:
            lines.append(f"%pad{block} = landingpad {{ ptr, i32 }} cleanup")
        if rng.random() < self.rare:
            lines.append(f"call void {rng.choice(_CALLS)}")
        kind, targets = self.shape[block]
        labels = [f"label %{self._label(target)}" for target in targets]
        if kind == "br" and len(targets) == 2:
            lines += self._condition(block)
            kind = f"br i1 %test{block}, {labels[0]}, {labels[1]}"
        elif kind == "br":
            kind = f"br {labels[0]}"
        elif kind == "switch":
            cases = " ".join(f"i32 {case}, {label}" for case, label in enumerate(labels[1:]))
            kind = f"switch i32 %i32, {labels[0]} [ {cases} ]"
        elif kind == "indirectbr":
            kind = f"indirectbr ptr %ptr, [{', '.join(labels)}]"
        elif kind == "invoke":
            kind = f"invoke void {rng.choice(_CALLS[:4])} to {labels[0]} unwind {labels[1]}"
        if len(targets) > 1 and rng.random() < self.weighted:
            weights = "".join(f", i32 {rng.choice(_WEIGHTS)}" for _ in targets)
            kind += f', !prof !{{!"branch_weights"{weights}}}'
        if rng.random() < 0.05:
            kind += f', !irr_loop !{{!"loop_header_weight", i64 {rng.choice(_WEIGHTS)}}}'
        return [*lines, kind]

    def _phi(self, block):
        rng = self.rng
        values = {}
        for source in self.sources[block]:
            through = self.has_phi[source] and rng.random() < 0.4
            constant = rng.choice([*_CONSTANTS[self.phi_type], f"%{self.phi_type}"])
            values.setdefault(source, f"%phi{source}" if through else constant)
        pairs = ", ".join(f"[ {values[s]}, %{self._label(s)} ]" for s in self.sources[block])
        return f"%phi{block} = phi {self.phi_type} {pairs}"

    def _condition(self, block):
        rng = self.rng
        use_phi = self.has_phi[block] and rng.random() < 0.8
        type = self.phi_type if use_phi else rng.choice(("i32", "i32", "ptr", "double"))
        left = f"%phi{block}" if use_phi else f"%{type}"
        lines = []
        if type == "i32" and not use_phi and rng.random() < 0.3:
            call = rng.choice(("strcmp", "memcmp", "number"))  # this memcmp has the wrong type
            lines.append(f"%call{block} = call i32 @{call}(ptr %ptr, ptr %ptr)")
            left = f"%call{block}"
        while type != "ptr" and rng.random() < 0.3:
            operator = rng.choice(_OPERATORS if type == "i32" else ("fadd", "fmul", "fdiv"))
            name = f"%step{block}.{len(lines)}"
            lines.append(f"{name} = {operator} {type} {left}, {rng.choice(_CONSTANTS[type])}")
            left = name
        test = f"fcmp {rng.choice(_FLOAT_TESTS)}"
        if type != "double":
            test = f"icmp {rng.choice(_INTEGER_TESTS[: rng.choice((2, 4, 10))])}"
        right = rng.choice([*_CONSTANTS[type], f"%{type}"])
        return [*lines, f"%test{block} = {test} {type} {left}, {right}"]
