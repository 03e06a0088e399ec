"""Standing in for clang or GCC. A command becomes one compilation for each source, and a link."""

import os

from blockfreq.toolchain.arguments import expand_flag_files
from blockfreq.toolchain.wrapper.binutils import run_noting_counters
from blockfreq.toolchain.wrapper.gcc import stand_in_flags
from blockfreq.toolchain.wrapper.invocation import CompilerInvocation, Input
from blockfreq.toolchain.wrapper.markers import marked_units_of, marker_flags
from blockfreq.toolchain.wrapper.session import PROBED, TOOK_CLANG_FOR_GCC, Job, Session

_DEBUG_LEVELS = ("-g", "-g1", "-g2", "-g3", "-gmlt", "-gline-tables-only", "-gfull", "-glldb")
_TARGET_FLAGS = ("-m32", "-mx32", "-target", "--target", "--sysroot")
_SAVE_TEMPS = ("-save-temps", "--save-temps")
_MAX_COMMAND_BYTES = 100_000  # well under what the kernel takes


def wrap_clang(session: Session, compiler: list[str], given: list[str], is_for_gcc: bool) -> int:
    """Do the work of a command for clang or GCC, and return its exit status.

    A build `is_for_gcc` if it asks for GCC, and not for a clang.
    """
    words = [word for word in expand_flag_files(given, ".") if word not in session.dropped_flags]
    call = CompilerInvocation(words)
    if is_for_gcc and call.identifies_compiler():
        session.note(TOOK_CLANG_FOR_GCC)
    stands_in = is_for_gcc or compiler[0] in session.default_compilers  # which replace `cc`
    if stands_in:
        words += stand_in_flags(call)
        call = CompilerInvocation(words)
    # A probe that links one of the project's libraries needs the runtime as any program does.
    links_library = call.values("-L") or any(each.path.endswith(".a") for each in call.inputs)
    is_probe = call.is_probe() and not (call.links and links_library)
    if is_probe:
        session.note(PROBED)
    if not session.has_counters or not call.makes_code() or is_probe:
        return session.become(
            [*compiler, *(words if session.dropped_flags or stands_in else given)]
        )
    if call.links and not all(each.is_header for each in call.inputs):
        return _compile_and_link(session, compiler, call)
    statuses = [_compile(session, compiler, call, each) for each in call.inputs]
    return max(statuses)


def _compile(session: Session, compiler: list[str], call: CompilerInvocation, file: Input) -> int:
    output = call.output_of(file)
    command = [*compiler, *call.flags, call.stop or "-c", *file.words, "-o", output]
    if file.is_source:
        return _compile_unit(session, call, command, file, output)
    if not file.is_header:  # assembly, which has counters if it comes from `-S`
        return run_noting_counters(session, command, output)
    # A precompiled header must be made with the same macros as the units that use it.
    job = Job(session, command=command, outputs=[output])
    return job.finish(job.run([*command, "-fprofile-generate", *_debug_flags(call)]))


def _compile_unit(
    session: Session, call: CompilerInvocation, command: list[str], file: Input, output: str
) -> int:
    """Run a command that compiles one source, with counters and dumps added.

    `output` is the file that the build knows of: the object, or a program made in one step.
    """
    if any(word.startswith(_SAVE_TEMPS) for word in command):
        # The build gets its files from a compilation of their own. They would have counters, and
        # our locations would be those of the preprocessed text.
        if file.path != "-" and (status := session.run([*command, "-w"])):
            return status
        command = [word for word in command if not word.startswith(_SAVE_TEMPS)]
    is_optimized = call.last("-O") not in ("", "-O0")
    facts = {"source": file.path, "outputs": [output], "is_optimized": is_optimized}
    job = Job(session, command=command, **facts)
    ours = [*session.counting_flags(command[0], job.folder), *marker_flags(job.id)]
    ours += [*_debug_flags(call), "-gcolumn-info", "-fno-discard-value-names"]
    ours = ["--start-no-unused-arguments", *ours, "--end-no-unused-arguments"]
    if session.counts_hints:
        name = os.path.relpath(output, session.root)
        return job.finish(_compile_with_hint_counters(job, call, command, file, ours, name))
    return job.finish(job.run(_shortened([*command, *ours], job)))


def _compile_with_hint_counters(
    job: Job, call: CompilerInvocation, command: list[str], file: Input, ours: list[str], name: str
) -> int:
    """Run a command that ends in `-c FILE -o OUTPUT` in two steps, with counters put in between."""
    from blockfreq.toolchain.hint_counters import FRONT_END_FLAGS, PASS_FLAGS, put_counters

    *flags, stop = command[: -2 - len(file.words)]  # which may also be `-S`
    output = command[-1]
    ir_path = os.path.join(job.folder, "counted.ll")
    dependencies = [] if "-MQ" in flags else _dependency_flags(call, file)
    front_end = [*flags, *dependencies, *FRONT_END_FLAGS, *file.words, "-o", ir_path, *ours]
    if status := job.run(_shortened(front_end, job)):
        return status
    put_counters(ir_path, name)
    passes = [*flags, "-Qunused-arguments", stop, *PASS_FLAGS, ir_path, "-o", output, *ours]
    return job.run(_shortened(passes, job))


def _debug_flags(call: CompilerInvocation) -> list[str]:
    """Ask for line tables, unless that would lower the build's own level of debug information."""
    has_lines = False
    for name, *_ in call.options:
        if name in _DEBUG_LEVELS or name.startswith(("-ggdb", "-gdwarf", "-g0")):
            has_lines = name not in ("-g0", "-ggdb0")
    return [] if has_lines else ["-gline-tables-only"]


def _compile_and_link(session: Session, compiler: list[str], call: CompilerInvocation) -> int:
    output = call.output or "a.out"
    scratch = os.path.join(session.folder, f"objects-{os.getpid()}")
    objects: dict[Input, str] = {}
    try:
        status = 0
        for file in filter(lambda each: each.is_source, call.inputs):
            objects[file] = f"{scratch}-{len(objects)}.o"
            command = [*compiler, *call.flags, "-Qunused-arguments", *_dependency_flags(call, file)]
            command += ["-c", *file.words, "-o", objects[file]]
            status = _compile_unit(session, call, command, file, output) or status
        return status or _link(session, compiler, call, objects, output)
    finally:
        for path in filter(os.path.exists, objects.values()):
            os.unlink(path)


def _dependency_flags(call: CompilerInvocation, file: Input) -> list[str]:
    """Keep a dependency file from taking its name and its target from our temporary object."""
    if not call.has("-MD", "-MMD"):
        return []
    target = call.output or os.path.splitext(os.path.basename(file.path))[0] + ".o"
    flags = [] if call.last("-MF") else ["-MF", os.path.splitext(target)[0] + ".d"]
    return flags if call.last("-MT") or call.last("-MQ") else [*flags, "-MQ", target]


def _link(
    session: Session,
    compiler: list[str],
    call: CompilerInvocation,
    objects: dict[Input, str],
    output: str,
) -> int:
    command = [*compiler, "-Qunused-arguments"]
    for part in call.parts:
        if not isinstance(part, Input):
            command += part
        elif part in objects:
            command.append(objects[part])
        else:
            command += part.words if len(part.words) == 1 else [*part.words, "-x", "none"]
    command += ["-o", output]
    if call.has("-r", "-Wl,-r"):  # the result is an object, which carries its units' ids onward
        job = Job(session, command=command, outputs=[output])
        return job.finish(job.run(_shortened(command, job)))
    target = [word for each in call.options if each[0].startswith(_TARGET_FLAGS) for word in each]
    if not call.links_libc():  # without which no count can leave the process
        job = Job(session, command=command, outputs=[output])
        runtime = session.write_runtime(job, [compiler[0], *target, "-DWITHOUT_LIBC"])
        return job.finish(job.run(_shortened([*command, runtime], job)))
    inputs = [each.path for each in call.inputs if each not in objects] + _libraries(call)
    job = Job(session, command=command, outputs=[output], is_link=True, inputs=inputs)
    runtime = session.write_runtime(job, [compiler[0], *target])
    status = job.run(_shortened([*command, runtime, "-fprofile-generate"], job))
    return job.finish(status, units=[] if status else marked_units_of(output))


def _libraries(call: CompilerInvocation) -> list[str]:
    """Return the files that `-l` means, of those in the folders that the command names."""
    found = []
    for name in call.values("-l"):
        files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
        paths = (os.path.join(folder, file) for folder in call.values("-L") for file in files)
        found.append(next(filter(os.path.isfile, paths), ""))
    return list(filter(None, found))


def _shortened(command: list[str], job: Job) -> list[str]:
    """Put a long command back into a response file."""
    if sum(map(len, command)) < _MAX_COMMAND_BYTES:
        return command
    from shlex import quote

    path = os.path.join(job.folder, "words")
    with open(path, "wb") as file:
        file.write(
            os.fsencode("\n".join(quote(word.replace("\\", "\\\\")) for word in command[1:]))
        )
    return [command[0], f"@{path}"]
