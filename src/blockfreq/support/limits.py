"""Bounds on input, well above what real builds bring. Past one, we refuse at once."""

from typing import Final

# Metadata tuples, types and constants inside one another.
MAX_NESTING: Final = 200
# Lexical scopes around a location, and calls that it was inlined through.
MAX_SCOPE_DEPTH: Final = 10_000
# What the compressed parts of one profile may expand to.
MAX_DECOMPRESSED_BYTES: Final = 2**30
# Abbreviations in one bitcode block, and fields in one of them. LLVM writes about 20 of each.
MAX_ABBREVIATION_SIZE: Final = 256
# Names of functions in one raw profile.
MAX_PROFILE_NAMES: Final = 2**24
# Counters that a raw profile's records may claim per byte of the file. Weak functions share theirs.
MAX_COUNTER_SHARING: Final = 4
# Inlined calls inside one another, in a sample profile.
MAX_INLINE_DEPTH: Final = 1_000
# Calls that a function and its stale record may differ by, for the two to be lined up.
MAX_SALVAGE_EDITS: Final = 3_000
# Archives inside one another.
MAX_ARCHIVE_DEPTH: Final = 8
# Edges that the exact solver may add to one cycle, and nodes in the dense core that is left of it.
MAX_FILL_EDGES: Final = 2**23
MAX_DENSE_CORE: Final = 10_000
# One source file that is shown beside its frequencies.
MAX_SOURCE_BYTES: Final = 2**28
# Blocks in one picture. Of a larger function, the hottest are drawn.
MAX_DRAWN_BLOCKS: Final = 800
# The same in a page, where a function must open within a second.
MAX_PAGE_DRAWN_BLOCKS: Final = 250
# How long Graphviz may take over one graph, before a tenth of that graph is tried instead.
MAX_LAYOUT_SECONDS: Final = 20
# Blocks and instructions of one function that a page lists. The hottest blocks are kept.
MAX_PAGE_BLOCKS: Final = 2_500
MAX_PAGE_INSTRUCTIONS: Final = 20_000
# Functions that a page lists by name alone, besides those that it shows.
MAX_PAGE_NAMES: Final = 20_000

# Tokens that one use of a macro may expand to, while we seek its hints.
MAX_EXPANSION_TOKENS: Final = 2**20
# `@FILE`s in one compiler command. They may name each other, even in a circle.
MAX_FLAG_FILES: Final = 1000
# Counters that `blame --run` may use, over all the versions of functions that it counts.
MAX_BLOCK_COUNTERS: Final = 2**24

# The files of a project that `hints --try` copies.
MAX_COPIED_BYTES: Final = 2**33
