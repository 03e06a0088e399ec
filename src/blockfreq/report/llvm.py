"""What `opt-22 -passes='print<branch-prob>,print<block-freq>'` prints, byte for byte.

That includes its quirks: each of several edges to one block shows their sum, and a block without
a name has none in the list of frequencies. Of machine code, it is what llc-22 prints for
`print<machine-branch-prob>,print<machine-block-freq>`, which numbers blocks in layout order.
"""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, u8, u64

from blockfreq.analysis.views import Analysis
from blockfreq.frequency.counts import block_count
from blockfreq.frequency.frequencies import Flag, Frequencies
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.numeric.digits import write_decimal
from blockfreq.numeric.probability import DENOMINATOR, ratio, write_probability
from blockfreq.numeric.scaled import write_scaled
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.support.formatting import printable

_HOT_ABOVE: Final = 0x6666_6666  # four fifths
_IS_PLAIN: Final = bytes([b < 0x80 and (chr(b).isalnum() or chr(b) in "-._") for b in range(256)])


def _write_line_end(out: BytesWriter, prob: i64) -> None:
    out.write(b" probability is ")
    write_probability(out, prob)
    out.write(b" [HOT edge]\n" if prob > _HOT_ABOVE else b"\n")


def _line_end(prob: i64) -> bytes:
    out = BytesWriter()
    _write_line_end(out, prob)
    return out.getvalue()


# Most edges have one of these.
_CERTAIN: Final = _line_end(DENOMINATOR)
_EVEN: Final = _line_end(DENOMINATOR // 2)


def _write_probabilities(
    out: BytesWriter, name: bytes, graph: BlockGraph, probabilities: Probabilities
) -> None:
    out.write(b"Printing analysis 'Branch Probability Analysis' for function '")
    out.write(name)
    out.write(b"':\n---- Branch Probabilities ----\n")
    cfg = graph.cfg
    operands = [_operand(graph, block) for block in range(cfg.block_count)]
    merged = vec[i64]([0] * cfg.block_count)  # by target: the sum over one block's slots
    for block in range(cfg.block_count):
        first = cfg.first_edge[block]
        end = cfg.first_edge[block + 1]
        reason = probabilities.reason[block]
        is_even = reason is Reason.UNIFORM or reason is Reason.DEAD
        for edge in range(first, end):
            merged[cfg.target[edge]] = 0
        for edge in range(first, end):
            merged[cfg.target[edge]] += i64(1) if is_even else probabilities.prob[edge]
        for edge in range(first, end):
            target = cfg.target[edge]
            prob = ratio(merged[target], end - first) if is_even else merged[target]
            out.write(b"  edge %")
            out.write(operands[block])
            out.write(b" -> %")
            out.write(operands[target])
            if prob >= DENOMINATOR:
                out.write(_CERTAIN)
            elif prob == DENOMINATOR // 2:
                out.write(_EVEN)
            else:
                _write_line_end(out, prob)


def _write_machine_probabilities(out: BytesWriter, name: bytes, cfg: Cfg, prob: vec[i64]) -> None:
    out.write(b"Printing analysis 'Machine Branch Probability Analysis' for machine function '")
    out.write(name)
    out.write(b"':\n")
    for block in range(cfg.block_count):
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
            out.write(b"  edge %bb.")
            write_decimal(out, u64(block))
            out.write(b" -> %bb.")
            write_decimal(out, u64(cfg.target[edge]))
            _write_line_end(out, prob[edge])


def _machine_labels(graph: BlockGraph) -> list[bytes]:
    from blockfreq.ir.machine.graph import MachineGraph

    assert isinstance(graph, MachineGraph)
    return [
        b"BB%d" % block if ir_block is None else b"BB%d[%s]" % (block, graph.block_names[block])
        for block, ir_block in enumerate(graph.ir_blocks)
    ]


def _write_frequencies(
    out: BytesWriter,
    name: bytes,
    labels: list[bytes],
    frequencies: Frequencies,
    entry_count: int | None,
    header_weights: dict[int, int],
) -> None:
    out.write(b"block-frequency-info: ")
    out.write(name)
    out.write(b"\n")
    for block in range(i64(len(labels))):
        out.write(b" - ")
        out.write(labels[block])
        out.write(b": float = ")
        if frequencies.flags[block] & Flag.INFINITE:
            out.write(b"inf")
        else:
            digits = frequencies.digits[block]
            write_scaled(out, digits, frequencies.exponent[block], frequencies.precision)
        out.write(b", int = ")
        write_decimal(out, frequencies.integer[block])
        count = None if entry_count is None else block_count(frequencies, block, entry_count)
        if count is not None:
            out.write(b", count = ")
            write_decimal(out, u64(count))
        if len(header_weights) and block in header_weights:
            out.write(b", irr_loop_header_weight = ")
            write_decimal(out, u64(header_weights[block]))
        out.write(b"\n")
    out.write(b"\n")


def _operand(graph: BlockGraph, block: i64) -> bytes:
    """Return a block's name as IR spells it after the `%`."""
    name = graph.block_names[block]
    if len(name) == 0:
        return b"%d" % graph.block_slots[block]
    is_plain = not ord("0") <= name[0] <= ord("9")
    for position in range(i64(len(name))):
        if not _IS_PLAIN[name[position]]:
            is_plain = False
    if is_plain:
        return name
    quoted = BytesWriter()
    quoted.write(b'"')
    for position in range(len(name)):
        byte: u8 = name[position]
        if byte == ord("\\"):
            quoted.write(b"\\\\")
        elif ord(" ") <= byte <= ord("~") and byte != ord('"'):
            quoted.append(byte)
        else:
            quoted.write(b"\\%02X" % byte)
    quoted.write(b'"')
    return quoted.getvalue()


def make_format(options: FormatOptions) -> Format:
    return Format(render_llvm if options.style.width is None else _render_printable, joining())


def _render_printable(analysis: Analysis) -> bytes:
    """opt prints names raw, and so do we, except where a terminal would obey them."""
    lines = render_llvm(analysis).decode(errors="surrogateescape").split("\n")
    return "\n".join(map(printable, lines)).encode()


def render_llvm(analysis: Analysis) -> bytes:
    """Return the printout of one function. With a profile, the counts are those LLVM derives."""
    function = analysis.function
    name = b"" if function.is_unnamed else function.name.encode("utf-8", "surrogateescape")
    measurement = analysis.measurement
    entry_count = function.entry_count
    if measurement is not None and measurement.entry_count is not None:
        entry_count = measurement.entry_count if measurement.entry_count >= 0 else None
    out = BytesWriter()
    graph: BlockGraph = analysis.graph
    if graph.is_machine_code:
        _write_machine_probabilities(out, name, graph.cfg, analysis.probabilities.prob)
        out.write(b"Machine block frequency for machine function: %s\n" % name)
        labels = _machine_labels(graph)
    else:
        _write_probabilities(out, name, graph, analysis.probabilities)
        out.write(b"Printing analysis results of BFI for function '%s':\n" % name)
        labels = graph.block_names
    weights = analysis.header_weights
    _write_frequencies(out, name, labels, analysis.frequencies, entry_count, weights)
    return out.getvalue()
