"""Control-flow graphs as flat arrays, and the facts that follow from their shape alone."""
