"""The wrapper's script, with a compiler's command or else `--serve SOCKET` as its arguments.

Python runs it without `site`, so it finds its own package.
"""

import os
import sys

if __name__ == "__main__":
    # An empty package stands in, since the real `__init__` imports `typing`.
    package = sys.modules["blockfreq"] = type(sys)("blockfreq")
    package.__path__ = [os.path.normpath(os.path.join(__file__, *[os.pardir] * 3))]

    if sys.argv[1] == "--serve":
        from blockfreq.toolchain.wrapper.server import serve

        os._exit(serve(int(sys.argv[2])))

    from blockfreq.toolchain.wrapper.dispatch import main

    os._exit(main(sys.argv[1:]))  # nothing is buffered, and tearing down takes a millisecond
