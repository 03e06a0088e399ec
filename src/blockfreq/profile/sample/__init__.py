"""Sample profiles: their files, their lines onto blocks, and edge counts from block counts."""
