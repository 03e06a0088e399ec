"""Captured builds: the user's own build and workloads, and the `.blockfreq` folder that keeps them.

store.py and index.py are the stored format. session.py runs one command under the wrapper, and
intake.py, counts.py, pruning.py and outputs.py bring the store and the tree up to date with what it
did. selection.py and profile.py give the other commands their modules and their counts.
"""
