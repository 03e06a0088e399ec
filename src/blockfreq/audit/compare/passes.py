"""LLVM's passes that a comparison must treat apart, by their class names."""

from typing import Final

# Their job is to replace weights.
PROFILE_LOADERS: Final = frozenset(
    {"PGOInstrumentationUse", "SampleProfileLoaderPass", "LowerExpectIntrinsicPass"}
)
INLINERS: Final = frozenset({"InlinerPass", "AlwaysInlinerPass", "ModuleInlinerPass"})
