"""Machine code: MIR, the dumps of llc, and the block address map of a program or an object."""
