"""Small programs, written out and recorded."""

import blockfreq as bf


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def calls(modules, profile):
    """Return how often each function was entered. Every one must match the profile."""
    analyses = [bf.analyze(f, profile=profile) for module in modules for f in module]
    assert {analysis.profile_match for analysis in analyses} == {"matched"}
    return {analysis.name: analysis.entry_count for analysis in analyses}
