"""Users' source files: finding them, reading them, and telling their code from libraries'."""
