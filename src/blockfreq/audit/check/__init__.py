"""The checks behind `check`, one module for each kind of fault."""
