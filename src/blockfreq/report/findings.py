"""The formats of an audit's findings."""

from __future__ import annotations

from blockfreq.report import findings_json, findings_text, sarif

# The first is the default.
FORMATS = {"text": findings_text.render, "json": findings_json.render, "sarif": sarif.render}
