"""The wrapper as a process that has started already, and forks for each call of relay.c.

A message is a list of words: their number in decimal and then the words, each ended by a NUL. The
relay sends three: its working directory, its command and its environment. Each order to it is one
of these, followed by an environment:

    run COMMAND...      which it answers with the tool's status
    become COMMAND...
    exit STATUS TEXT    where the text is for standard error
"""

import io
import os
import select
import socket
import sys
from contextlib import redirect_stderr, suppress

from blockfreq.toolchain.wrapper import binutils, clang, rustc  # noqa: F401  # once, for all forks
from blockfreq.toolchain.wrapper.dispatch import wrap
from blockfreq.toolchain.wrapper.launcher import Launcher

_CHUNK_BYTES = 1 << 16


def serve(descriptor: int) -> int:
    """Answer on a listening socket until standard input ends, as it does if our parent dies."""
    listener = socket.socket(fileno=descriptor)
    os.environ.clear()  # each fork takes its relay's
    while select.select([listener, sys.stdin], [], [])[0] == [listener]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    _Relay(connection).answer()
                finally:
                    os._exit(0)  # the relay notices, and the next call is none the worse
        _reap_forks()
    _reap_forks()
    return 0


def _reap_forks() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class _Relay(Launcher):
    """Has the process at the other end of a connection start the tools."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._received = b""

    def answer(self) -> None:
        """Take on the relay's directory and environment, and do the work of its command."""
        [directory], command, variables = (self._receive() for _ in range(3))
        os.chdir(directory)
        os.environ.update(each.partition("=")[::2] for each in variables)
        with redirect_stderr(io.StringIO()) as messages:
            status = wrap(command, self)
        self._order("exit", str(status), messages.getvalue())

    def run(self, command: list[str]) -> int:
        self._order("run", *command)
        return int(self._receive()[0])

    def become(self, command: list[str]) -> int:
        self._order("become", *command)
        os._exit(0)

    def _order(self, *words: str) -> None:
        variables = [b"=".join(pair) for pair in os.environb.items()]
        lists = (list(map(os.fsencode, words)), variables)
        self._connection.sendall(
            b"".join(b"\0".join([b"%d" % len(each), *each, b""]) for each in lists)
        )

    def _receive(self) -> list[str]:
        while True:
            count, *words = self._received.split(b"\0")
            if words and len(words) > int(count):
                self._received = b"\0".join(words[int(count) :])
                return list(map(os.fsdecode, words[: int(count)]))
            if not (more := self._connection.recv(_CHUNK_BYTES)):
                raise EOFError  # the relay was killed, and its job stays pending
            self._received += more
