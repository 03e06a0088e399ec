"""`hints --try`: building and running without counters, with and without a patch."""
