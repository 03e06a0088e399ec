"""opt-22 as the oracle for instrumented profiles, and random functions to try it on."""

import re

from blockfreq import load_profile
from support.tools import run

USE = "function(lower-expect),pgo-instr-use"

DECLARATIONS = """
declare void @work()
declare void @rare() cold
declare void @die() noreturn
declare i32 @personality(...)
declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.expect.i64(i64, i64)
declare i1 @llvm.expect.i1(i1, i1)
declare i64 @llvm.expect.with.probability.i64(i64, i64, double)
"""


def opt_text(path, passes, *flags):
    output = run("opt-22", "-S", f"-passes={passes}", *flags, path).stdout
    return output.decode(errors="surrogateescape")


def definitions(text):
    """Return the text of each function that opt has printed, by name."""
    found = re.finditer(r'(?ms)^define [^@]*@("[^"]*"|[^(]*)\(.*?^}', text)
    return {match[1].strip('"'): match[0] for match in found}


def profile_metadata(text, with_hints=False):
    """Return the summary, and each function's entry count and weights, from what opt printed."""
    nodes = dict(re.findall(r"(?m)^(!\d+) = !\{(.*)\}$", text))

    def spelled(reference):
        return re.sub(r"!\d+", lambda inner: f"({spelled(inner[0])})", nodes[reference])

    result = {"": [spelled(key) for key in nodes if '!"ProfileSummary"' in nodes[key]]}
    for name, body in definitions(text).items():
        attached = [spelled(node) for node in re.findall(r"!prof (!\d+)", body)]
        attached += [spelled(node) for node in re.findall(r"!irr_loop (!\d+)", body)]
        result[name] = [
            node
            for node in attached
            if '"VP"' not in node and (with_hints or "expected" not in node)
        ]
    return result


def opt_annotation(path, profdata):
    return profile_metadata(
        opt_text(path, USE, f"-pgo-test-profile-file={profdata}", "-disable-vp")
    )


def our_annotation(annotated_text, path):
    """Let opt verify and print what `annotate` has made, so that one parser reads both."""
    path.write_bytes(annotated_text.encode(errors="surrogateescape"))
    return profile_metadata(opt_text(path, "verify"))


def counter_layout(path, *flags):
    """Return the name, hash and number of counters that opt gives each function."""
    text = opt_text(path, "function(lower-expect),pgo-instr-gen", *flags)
    names = dict(re.findall(r'(?m)^(@\S*__profn_\S+) = .* c"([^"]*)"', text))
    calls = re.findall(r"@llvm.instrprof.increment\S*\(ptr (\S+), i64 (\d+), i32 (\d+)", text)
    return [(names[name], int(hashed), int(size)) for name, hashed, size in dict.fromkeys(calls)]


def random_profile(rng, layout, *directives):
    """Return a text profile whose counters need not add up, to try LLVM's every repair."""
    lines = [":ir", *directives]
    for name, hashed, size in layout:
        top = rng.choice((1, 4, 1000, 1000, 10**6, 2**33, 2**50))
        counters = [rng.choice((0, rng.randint(0, top), rng.randint(0, top))) for _ in range(size)]
        lines += map(str, [name, hashed, size, *counters])
    return "\n".join(lines) + "\n"


def random_module(rng, functions, size=12):
    bodies = [_random_function(rng, f"f{k}", rng.randint(2, size)) for k in range(functions)]
    return 'source_filename = "dir/random.c"' + DECLARATIONS + "".join(bodies)


def _random_function(rng, name, size):
    kinds = rng.choice((("br", "test", "test", "test", "switch"), tuple(_TERMINATORS)))
    blocks = []
    for block in range(size):
        # opt crashes on the dead blocks of a function that returns at once.
        kind = rng.choice(("ret", "die", *kinds * 2) if block else kinds)
        if block == size - 1 and rng.random() < 0.9:
            kind = "ret"
        slots = rng.randint(*_TERMINATORS.get(kind, (0, 0)))
        ahead = min(block + 1, size - 1)
        targets = [rng.choice((ahead, rng.randint(ahead, size - 1), rng.randint(1, size - 1)))
                   for _ in range(slots)]  # fmt: skip
        blocks.append((kind, targets))
    linkage = rng.choice(("", "internal "))
    lines = [f"define {linkage}void @{name}(i64 %x, ptr %p, i1 %c) personality ptr @personality {{"]
    for block, (kind, targets) in enumerate(blocks):
        inputs = {source: rng.choice(("0", "1", "%x")) for source in range(size)}
        incoming = [
            f"[{inputs[source]}, %b{source}]"
            for source, (_, others) in enumerate(blocks)
            for target in others
            if target == block
        ]
        value = f"phi i64 {', '.join(incoming)}" if incoming else "add i64 %x, 1"
        lines += [f"b{block}:", f"%v{block} = {value}"]
        lines += [line.replace("#", str(block)) for line in _random_block(rng, kind, targets)]
    if any(kind == "invoke" for kind, _ in blocks):
        lines += ["pad:", "%e = landingpad i32 cleanup", "resume i32 %e"]
    return "\n".join(lines) + "\n}\n"


# The least and the most targets of each.
_TERMINATORS = {
    "br": (1, 1),
    "test": (2, 2),
    "switch": (1, 5),
    "indirect": (1, 4),
    "invoke": (1, 1),
    "asm": (2, 2),
}

_FILLERS = (
    "call void @work()",
    "call void @rare()",
    "call void %p()",
    "%s# = select i1 %c, i64 %x, i64 0",
    "%w# = select <2 x i1> poison, <2 x i8> zeroinitializer, <2 x i8> poison",
    "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 %x, i1 false)",
    "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 8, i1 false)",
    "%m# = call i32 @memcmp(ptr %p, ptr %p, i64 %x)",
)

_VALUES = (
    *["%h# = freeze i64 %v#"] * 6,
    "%h# = call i64 @llvm.expect.i64(i64 %v#, i64 0)",
    "%h# = call i64 @llvm.expect.i64(i64 %v#, i64 %x)",
    "%n# = xor i64 %v#, 1\n%h# = call i64 @llvm.expect.i64(i64 %n#, i64 1)",
    "%h# = call i64 @llvm.expect.with.probability.i64(i64 %v#, i64 1, double 0.25)",
    "%h# = call i64 @llvm.expect.with.probability.i64(i64 %x, i64 0, double 0.875)",
)

_TESTS = (
    "%t# = icmp eq i64 %h#, 0",
    "%t# = icmp ne i64 %h#, 0",
    "%t# = icmp ne i64 %v#, 1",
    "%t# = icmp sgt i64 %h#, 0",
    "%t# = icmp eq i64 %h0, 1",
    "%t# = icmp eq ptr %p, null",
    "%t# = freeze i1 %c",
    "%u# = icmp slt i64 %x, 0\n%t# = call i1 @llvm.expect.i1(i1 %u#, i1 true)",
)


def _random_block(rng, kind, targets):
    lines = [*rng.sample(_FILLERS, rng.choice((0, 0, 1, 2))), rng.choice(_VALUES)]
    labels = [f"label %b{target}" for target in targets]
    if kind == "test":
        lines.append(rng.choice(_TESTS))
        if rng.random() < 0.2:
            lines.append("%q# = select i1 %t#, i8 1, i8 2")
        hint = ', !prof !{!"branch_weights", !"expected", i32 1, i32 2000}'
        return [*lines, f"br i1 %t#, {', '.join(labels)}{hint * (rng.random() < 0.1)}"]
    if kind == "switch":
        cases = " ".join(f"i64 {value}, {label}" for value, label in enumerate(labels[1:]))
        return [*lines, f"switch i64 %h#, {labels[0]} [{cases}]"]
    if kind == "indirect":
        return [*lines, f"indirectbr ptr %p, [{', '.join(labels)}]"]
    if kind == "invoke":
        return [
            *lines,
            f"invoke void {rng.choice(('@work', '%p'))}() to {labels[0]} unwind label %pad",
        ]
    if kind == "asm":
        return [*lines, f'callbr void asm "", "!i"() to {labels[0]} [{labels[1]}]']
    if kind == "die":
        return [*lines, *["call void @die()"] * rng.randint(0, 1), "unreachable"]
    return [*lines, f"br {labels[0]}" if labels else "ret void"]


def build_and_run(source, folder, *flags):
    """Instrument a program and run it. Return the IR that was counted, its profile and output."""
    program, ir, raw = folder / "program", folder / "program.ll", folder / "program.profraw"
    dump = ["-print-before=ctx-instr-gen", "-print-module-scope"]
    if source.suffix == ".rs":
        command = ["rustc", "-Awarnings", "-Ccodegen-units=1", f"-Cprofile-generate={folder}"]
        command += [f"-Cllvm-args={flag}" for flag in dump]
    else:
        command = [
            "clang-22" if source.suffix == ".c" else "clang++-22",
            "-w",
            "-fprofile-generate",
        ]
        command += [word for flag in dump for word in ("-mllvm", flag)]
    ir.write_bytes(run(*command, *flags, source, "-o", program).stderr)
    return ir, raw, run(program, env={"LLVM_PROFILE_FILE": str(raw)}).stdout.decode()


def measure_all(module, profile):
    binding = profile.bind(module)
    return {function.name: binding.measure(function, function.read_body()) for function in module}


def profile_of(text, folder, name="given.proftext"):
    (folder / name).write_text(text)
    return load_profile(folder / name)
