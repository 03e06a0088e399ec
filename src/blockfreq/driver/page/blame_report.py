"""A JSON report of `blame`, for the page. Measuring takes minutes, so the page does none itself."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from blockfreq.ir.debug import Location
from blockfreq.report.ledger import CAUSES, describe_cause
from blockfreq.report.page.packing import Json
from blockfreq.report.page.remarks import Remark
from blockfreq.support.errors import InputError
from blockfreq.support.files import StrPath, display_path
from blockfreq.support.formatting import format_amount, printable
from blockfreq.support.json_files import read_json

_REMEDY = "Write one with `blockfreq blame --run ARGS --format json -o FILE`"


class BlameReport(NamedTuple):
    ledger: Json | None  # None if the report is of no run
    remarks: list[Remark]  # its findings, and then each pass's worst blocks

    def located(self, directory_of: Callable[[str], str]) -> list[Remark]:
        """Return the remarks with the directory of each file, which a report does not give."""
        return [
            each._replace(location=at._replace(directory=directory_of(at.file)))
            if (at := each.location)
            else each
            for each in self.remarks
        ]


def read_blame_report(path: StrPath) -> BlameReport:
    """Raises `InputError` if the file is damaged, or another command wrote it."""
    report = read_json(path, _REMEDY)
    if not isinstance(report, dict) or report.get("command") != "blame":
        raise InputError(display_path(path), f"is no JSON report of `blame`. {_REMEDY}")
    try:
        passes = report.get("passes", [])
        remarks = [_remark(each, each["code"], each["message"]) for each in report["findings"]]
        remarks += (_block_remark(row["pass"], block) for row in passes for block in row["blocks"])
        rows = list(map(_ledger_row, passes))
        ledger: Json | None = {"error": _share(report["error"]), "passes": rows} if rows else None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(display_path(path), f"is damaged. {_REMEDY}") from error
    return BlameReport(ledger, remarks)


def _ledger_row(row: dict[str, Any]) -> Json:
    causes = sorted(row["causes"].items(), key=lambda pair: -abs(_share(pair[1])))
    origins = row.get("origins", {})
    return {
        "name": printable(row["pass"]),
        "error": _share(row["error"]),
        "causes": [
            [describe_cause(cause, row["pass"], origins), _share(part)] for cause, part in causes
        ],
    }


def _block_remark(pass_name: str, block: dict[str, Any]) -> Remark:
    believed, ran = format_amount(block["believed"]), format_amount(block["measured"])
    message = f"After this pass, a block here is believed to run {believed} times, and ran {ran}"
    return _remark(block, pass_name, f"{message} ({CAUSES[block['cause']]}).")


def _remark(fields: dict[str, Any], title: str, message: str) -> Remark:
    """Return the remark for a finding or a block of the report.

    Its block is left out, since passes have renamed those of the IR that the page shows.
    """
    location = None
    if fields["location"] is not None:
        file, _, line = fields["location"].rpartition(":")
        location = Location(file, "", int(line), 0, 0, None, None)
    return Remark("blame", str(title), str(message), str(fields["function"]), None, None, location)


def _share(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return value
