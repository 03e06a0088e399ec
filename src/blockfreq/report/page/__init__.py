"""The page of a whole program: what it says of each function, and its scripts and styles."""
