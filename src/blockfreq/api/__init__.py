"""The public functions, and the results that know how to show themselves."""
