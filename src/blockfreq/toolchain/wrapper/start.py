"""The script that hook.c starts. Python runs it without `site`, so it finds its own package."""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.normpath(os.path.join(__file__, *[os.pardir] * 4)))

    from blockfreq.toolchain.wrapper.dispatch import main

    os._exit(main(sys.argv[1:]))  # nothing is buffered, and tearing down takes a millisecond
