"""`hints`: each branch hint as it was written, how it fared, and the hints that are missing."""
