"""A program that does what `dot -Tjson0` does, with the Graphviz inside pygraphviz's wheel.

It reads one graph from each line of its input.
"""

import sys

if __name__ == "__main__":
    from pygraphviz import AGraph

    for line in sys.stdin:
        sys.stdout.buffer.write(AGraph(string=line).draw(format="json0", prog="dot"))
        sys.stdout.flush()
