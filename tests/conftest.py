"""What every test can count on, however the suite was started."""

import signal

from support.commands import command  # noqa: F401

# A shell's `&` ignores SIGINT and `nohup` SIGHUP, and our children would inherit that. A handler
# that does nothing protects the suite as well, but is not inherited.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
