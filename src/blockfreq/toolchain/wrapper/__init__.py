"""What stands in for the compilers while the user's own build runs.

environment.py preloads hook.c into the build, and the hook sends each start of a compiler to
start.py. No build system ever learns of the wrapper, so none can store its path or go around it.
The wrapper adds counters and IR dumps to a compilation, links runtime.c into a program, and leaves
a job in the session's folder for the process that started the build.

The wrapper runs once for each file, so its start counts. In a build it is a fork of server.py,
which relay.c reaches. Elsewhere it starts afresh, and `typing` or `re` alone would double its cost,
so dispatch.py and what that imports use only `os`, `sys` and modules in C. Slow work goes into
toolkit.py, whose answers are kept for the whole session.
"""
