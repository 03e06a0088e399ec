"""Whole programs: function summaries, prevailing definitions, the call graph and hot spots."""
