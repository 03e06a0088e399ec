"""How the wrapper starts a tool."""

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`
import os


class Launcher:
    """Starts tools from this process. server.py has another way."""

    def run(self, command: list[str]) -> int:
        """Run a tool with the build's files, such as make's job server. Return a shell's status."""
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # or there may be no status to wait for
        child = os.posix_spawnp(command[0], command, os.environ)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status if status >= 0 else 128 - status

    def become(self, command: list[str]) -> int:
        """Give the build's process to a tool whose work is none of our business."""
        os.execvp(command[0], command)
