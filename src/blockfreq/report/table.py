"""The table that `show` prints for people: a row per edge, led by its block."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Final, final

from librt.strings import StringWriter
from mypy_extensions import i64

from blockfreq.analysis.analyze import believed_counts, static_guess
from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.frequency.frequencies import Flag
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.demangle import demangle
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.report.columns import block_counts
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.report.memo import Memo
from blockfreq.report.terminal import BOLD, DIM, PLAIN, YELLOW, Style, align, heat_ink, shorten
from blockfreq.support.formatting import format_frequency, format_probability, plural, printable

_BLOCK_TITLES: Final = [
    "block",
    "frequency",
    "note",
    "count",
    "sampled",
    "source",
    "address",
    "bytes",
]
_EDGE_TITLES: Final = ["edge to", "probability", "taken", "reason", "guess", ""]
_SIDES: Final = "<><>><>>" + "<>><><"
_FREQUENCY, _NOTE, _COUNT, _SAMPLED, _SOURCE, _ADDRESS, _BYTES = range(1, 8)
_PROBABILITY, _TAKEN, _REASON, _GUESS, _GUESS_REASON = range(9, 14)
# What a narrow terminal goes without, first to last.
_SPARE = (_BYTES, _TAKEN, _GUESS_REASON, _ADDRESS, _SAMPLED, _SOURCE, _COUNT, _GUESS)

_FLAG_TEXTS: Final = [",".join(names) for names in FLAG_NAMES]
_FREQUENCIES: Final = Memo(format_frequency)
_PERCENTS: Final = Memo(format_probability)
_SPACES: Final = [" " * count for count in range(64)]
_NOTES: Final = {
    Flag.CAPPED: "capped: LLVM puts 4096 in place of this loop's trip count",
    Flag.CLAMPED: "clamped: LLVM's integers cannot span these frequencies, so its counts are off",
    Flag.IRREDUCIBLE: "irreducible: LLVM only approximates a cycle that has several entries",
}


def make_format(options: FormatOptions) -> Format:
    return Format(partial(render_table, style=options.style), joining(separator=b"\n"))


def render_table(analysis: Analysis, style: Style = PLAIN) -> bytes:
    graph: BlockGraph = analysis.graph
    labels = [_printable(graph.label(block)) for block in range(graph.cfg.block_count)]
    titles = _BLOCK_TITLES + _EDGE_TITLES
    if analysis.measurement is not None and analysis.measurement.time is not None:
        titles[_SAMPLED] = "time"
    elif graph.is_machine_code:
        titles[_SAMPLED] = "believed"
    by_block = _block_cells(analysis, labels)
    by_edge = _edge_cells(analysis, labels)
    out = StringWriter()
    out.write(heading(analysis, style))
    if style == PLAIN:
        _write_plain(out, graph.cfg, titles, by_block, by_edge)
        lines = describe_flags(analysis, style)
    else:
        inner = style.indented()
        inks = _inks(analysis) if style.has_color else None
        lines = align([titles, *_rows(graph.cfg, by_block, by_edge)], _SIDES, inner, inks, _SPARE)
        lines += describe_flags(analysis, inner)
    for line in lines:
        out.write(f"\n  {line}")
    out.write("\n")
    return out.getvalue().encode()


def _block_cells(analysis: Analysis, labels: list[str]) -> list[list[str]]:
    """Return a column for each of `_BLOCK_TITLES`. One that has nothing to say may be empty."""
    graph: BlockGraph = analysis.graph
    frequencies = analysis.frequencies
    locations = graph.block_locations()
    rank = graph.cfg.order().rank
    known = [graph.extent(block) for block in range(len(labels))] if graph.is_machine_code else []
    extents = [extent for extent in known if extent is not None]
    return [
        labels,
        [_FREQUENCIES.of(freq) for freq in frequencies.freq],
        ["dead" if rank[b] < 0 else _FLAG_TEXTS[frequencies.flags[b]] for b in range(len(rank))],
        [_count(count) for count in block_counts(analysis) or ()],
        _sampled_cells(analysis),
        ["" if at is None else _printable(f"{at.file}:{at.line}") for at in locations],
        [hex(extent.start) for extent in extents],
        [_count(len(extent)) for extent in extents],
    ]


def _sampled_cells(analysis: Analysis) -> list[str]:
    """Return each block's samples, its share of the function's time, or its believed count."""
    measurement = analysis.measurement
    if measurement is None:
        return []
    if believed := believed_counts(analysis):
        return [_count(count) for count in believed]
    if measurement.time is not None:
        total = sum(measurement.time)
        return [f"{time / total:.1%}" for time in measurement.time]
    return [_count(count) or "-" for count in measurement.sampled or ()]


def _edge_cells(analysis: Analysis, labels: list[str]) -> list[list[str]]:
    """Return the same for `_EDGE_TITLES`, by edge."""
    cfg = analysis.graph.cfg
    probabilities = analysis.probabilities
    measurement = analysis.measurement
    counts = None if measurement is None else measurement.edge_counts
    percents, reasons = _verdicts(cfg, probabilities)
    guesses: list[str] = []
    guess_reasons: list[str] = []
    if analysis.is_measured and Reason.PROFILE in probabilities.reason:
        guesses, guess_reasons = _verdicts(cfg, static_guess(analysis).probabilities)
        for edge, reason in enumerate(reasons):
            if reason is not Reason.PROFILE:
                guesses[edge] = guess_reasons[edge] = ""
    targets = [labels[target] for target in cfg.target]
    return [targets, percents, [_count(n) for n in counts or ()], reasons, guesses, guess_reasons]


def _verdicts(cfg: Cfg, probabilities: Probabilities) -> tuple[list[str], list[str]]:
    """Return each edge's probability and its reason."""
    percents = [_PERCENTS.of(float(prob) / DENOMINATOR) for prob in probabilities.prob]
    reasons = [""] * cfg.edge_count
    for block in range(cfg.block_count):
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
            reasons[edge] = probabilities.reason[block]
    return percents, reasons


@lru_cache(1 << 14)
def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _printable(text: str) -> str:
    return text if text.isprintable() else printable(text)  # which is interpreted


def _rows(cfg: Cfg, by_block: list[list[str]], by_edge: list[list[str]]) -> list[list[str]]:
    rows: list[list[str]] = []
    for block in range(cfg.block_count):
        lead = [cells[block] if cells else "" for cells in by_block]
        if not cfg.out_degree(block):
            rows.append(lead + [""] * len(_EDGE_TITLES))
        for edge in cfg.out_edges(block):
            rows.append(lead + [cells[edge] if cells else "" for cells in by_edge])
            lead = [""] * len(_BLOCK_TITLES)
    return rows


@final
class _Column:
    """The cells of one column of the plain table, and where on a line they stand."""

    def __init__(self, title: str, cells: list[str], side: str, start: i64) -> None:
        self.title = title
        self.cells = cells
        self.is_right = side == ">"
        self.start = start
        width: i64 = 0
        for cell in cells:
            width = max(width, i64(len(cell)))
        self.width: i64 = max(width, i64(len(title))) if width else width

    def write(self, out: StringWriter, line_start: i64, text: str) -> None:
        length: i64 = len(text)
        if length:
            place = self.start + self.width - length if self.is_right else self.start
            gap = line_start + place - len(out)
            out.write(_SPACES[gap] if gap < len(_SPACES) else " " * gap)
            out.write(text)


def _write_plain(
    out: StringWriter,
    cfg: Cfg,
    titles: list[str],
    by_block: list[list[str]],
    by_edge: list[list[str]],
) -> None:
    """Write what `align` makes of `_rows`, several times as fast: a pipe takes whole programs."""
    leading: list[_Column] = []
    trailing: list[_Column] = []
    start: i64 = 2
    for index, cells in enumerate(by_block + by_edge):
        if not cells:
            continue
        column = _Column(titles[index], cells, _SIDES[index], start)
        if column.width:
            (leading if index < len(by_block) else trailing).append(column)
            start += column.width + 2
    line = _start_line(out)
    for column in leading + trailing:
        column.write(out, line, column.title)
    for block in range(cfg.block_count):
        line = _start_line(out)
        for column in leading:
            column.write(out, line, column.cells[block])
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
            if edge > cfg.first_edge[block]:
                line = _start_line(out)
            for column in trailing:
                column.write(out, line, column.cells[edge])


def _start_line(out: StringWriter) -> i64:
    out.append(ord("\n"))
    return len(out)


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
    name = _printable(demangle(analysis.name))
    details = _printable(f"({', '.join(facts)})") if facts else ""
    if style.width is not None and len(name) + 2 + len(details) > style.width:
        name = shorten(printable(demangle(analysis.name, parameters=False)), style.width)
        if len(name) + 2 + len(details) > style.width:
            return "\n  ".join([style.paint(name, BOLD), *style.indented().wrap(details)])
    return f"{style.paint(name, BOLD)}  {details}" if details else style.paint(name, BOLD)


def describe_flags(analysis: Analysis, style: Style) -> list[str]:
    flags: i64 = 0
    for block_flags in analysis.frequencies.flags:
        flags |= i64(block_flags)
    if not flags:
        return []
    notes = [f"{note}; see --solver exact" for flag, note in _NOTES.items() if flags & flag]
    if flags & Flag.INFINITE:
        notes.append("infinite: once control gets here, it never leaves")
    return [line for note in notes for line in style.wrap(note, YELLOW)]
