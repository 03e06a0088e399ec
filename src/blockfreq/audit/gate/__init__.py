"""Which of an audit's findings should fail a build: those that are new, and not accepted."""
