"""The table that `show` prints for people: a row per edge, led by its block."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from mypy_extensions import i64

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.frequency.frequencies import Flag
from blockfreq.graph.reason import Reason
from blockfreq.ir.demangle import demangle
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.report.terminal import BOLD, DIM, PLAIN, YELLOW, Style, align, heat_ink, shorten
from blockfreq.support.formatting import format_frequency, format_probability, plural, printable

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Measurement

_BLOCK_TITLES = ["block", "frequency", "note", "count", "sampled", "source"]
_EDGE_TITLES = ["edge to", "probability", "taken", "reason", "guess", ""]
_SIDES = "<><>><" + "<>><><"
_FREQUENCY, _NOTE, _COUNT, _SAMPLED, _SOURCE = range(1, 6)
_PROBABILITY, _TAKEN, _REASON, _GUESS, _GUESS_REASON = range(7, 12)
# What a narrow terminal goes without, first to last.
_SPARE = (_TAKEN, _GUESS_REASON, _SAMPLED, _SOURCE, _COUNT, _GUESS)

_NOTES = {
    Flag.CAPPED: "capped: LLVM puts 4096 in place of this loop's trip count",
    Flag.CLAMPED: "clamped: LLVM's integers cannot span these frequencies, so its counts are off",
    Flag.IRREDUCIBLE: "irreducible: LLVM only approximates a cycle that has several entries",
}


def make_format(options: FormatOptions) -> Format:
    return Format(partial(render_table, style=options.style), joining(separator=b"\n"))


def render_table(analysis: Analysis, style: Style = PLAIN) -> bytes:
    guess = static_guess(analysis) if analysis.is_measured else None
    graph = analysis.graph
    labels = [printable(graph.label(block)) for block in range(graph.cfg.block_count)]
    rows = [_BLOCK_TITLES + _EDGE_TITLES]
    if analysis.measurement is not None and analysis.measurement.time is not None:
        rows[0][_SAMPLED] = "time"
    for block in range(graph.cfg.block_count):
        lead = _block_cells(analysis, block, labels[block])
        if not graph.cfg.out_degree(block):
            rows.append(lead + [""] * len(_EDGE_TITLES))
        for edge in range(graph.cfg.first_edge[block], graph.cfg.first_edge[block + 1]):
            target = labels[graph.cfg.target[edge]]
            rows.append([*lead, target, *_edge_cells(analysis, guess, block, edge)])
            lead = [""] * len(_BLOCK_TITLES)
    inner = style.indented()
    inks = _inks(analysis) if style.has_color else None
    lines = [*align(rows, _SIDES, inner, inks, _SPARE), *describe_flags(analysis, inner)]
    return "\n  ".join([heading(analysis, style), *lines]).encode() + b"\n"


def _inks(analysis: Analysis) -> dict[tuple[int, int], str]:
    """Hot blocks and warnings stand out, and edges that involve no choice step back."""
    cfg = analysis.graph.cfg
    freq = analysis.frequencies.freq
    hottest = max(freq)
    inks: dict[tuple[int, int], str] = {}
    row: i64 = 1
    for block in range(cfg.block_count):
        inks[row, _NOTE] = YELLOW
        inks[row, _SOURCE] = DIM
        if freq[block] > 1.0:
            inks[row, _FREQUENCY] = heat_ink(
                1.0 if freq[block] == hottest else freq[block] / hottest
            )
        if cfg.out_degree(block) == 1:
            inks[row, _PROBABILITY] = inks[row, _REASON] = DIM
        row += max(1, cfg.out_degree(block))
    return inks


def heading(analysis: Analysis, style: Style) -> str:
    facts: list[str] = []
    subprogram = analysis.function.read_subprogram()
    if subprogram is not None:
        facts.append(f"{subprogram.file}:{subprogram.line}")
    if analysis.entry_count is not None:
        facts.append(plural(analysis.entry_count, "call"))
    measurement = analysis.measurement
    if measurement is not None and measurement.timed_symbols and measurement.match == "matched":
        facts.append(f"{plural(measurement.samples_total, 'sample')} of time; branches are guessed")
    elif measurement is not None and measurement.salvage is not None:
        facts.append(measurement.salvage.describe())
    elif measurement is not None and not analysis.is_measured:
        facts.append(f"a guess: {measurement.detail or f'{measurement.match} in the profile'}")
    elif measurement is not None and measurement.samples_total:
        facts.append(
            f"{measurement.samples_placed / measurement.samples_total:.0%} of samples placed"
        )
    name = printable(demangle(analysis.name))
    details = printable(f"({', '.join(facts)})") if facts else ""
    if style.width is not None and len(name) + 2 + len(details) > style.width:
        name = shorten(printable(demangle(analysis.name, parameters=False)), style.width)
        if len(name) + 2 + len(details) > style.width:
            return "\n  ".join([style.paint(name, BOLD), *style.indented().wrap(details)])
    return f"{style.paint(name, BOLD)}  {details}" if details else style.paint(name, BOLD)


def _block_cells(analysis: Analysis, block: i64, label: str) -> list[str]:
    frequencies = analysis.frequencies
    measurement = analysis.measurement
    location = analysis.graph.block_location(block)
    is_dead = analysis.graph.cfg.order().rank[block] < 0
    return [
        label,
        format_frequency(frequencies.freq[block]),
        "dead" if is_dead else ",".join(FLAG_NAMES[frequencies.flags[block]]),
        _count(analysis.count_of(block)),
        _sampled_cell(measurement, block),
        "" if location is None else printable(str(location)),
    ]


def _sampled_cell(measurement: Measurement | None, block: i64) -> str:
    """Return a block's samples, or else its share of the function's time."""
    if measurement is not None and measurement.time is not None:
        return f"{measurement.time[block] / sum(measurement.time):.1%}"
    if measurement is None or measurement.sampled is None:
        return ""
    return _count(measurement.sampled[block]) or "-"


def _edge_cells(analysis: Analysis, guess: Analysis | None, block: i64, edge: i64) -> list[str]:
    measurement = analysis.measurement
    counts = None if measurement is None else measurement.edge_counts
    reason = analysis.probabilities.reason[block]
    cells = [_percent(analysis, edge), "" if counts is None else _count(counts[edge]), reason.value]
    if guess is None or reason is not Reason.PROFILE:
        return [*cells, "", ""]
    return [*cells, _percent(guess, edge), guess.probabilities.reason[block].value]


def _percent(analysis: Analysis, edge: i64) -> str:
    return format_probability(float(analysis.probabilities.prob[edge]) / DENOMINATOR)


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def describe_flags(analysis: Analysis, style: Style) -> list[str]:
    flags: i64 = 0
    for block_flags in analysis.frequencies.flags:
        flags |= i64(block_flags)
    notes = [f"{note}; see --solver exact" for flag, note in _NOTES.items() if flags & flag]
    if flags & Flag.INFINITE:
        notes.append("infinite: once control gets here, it never leaves")
    return [line for note in notes for line in style.wrap(note, YELLOW)]
