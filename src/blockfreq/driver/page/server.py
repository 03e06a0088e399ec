"""Serving the page on loopback, so that it can ask for any function of a build of any size.

There are two addresses: the page, and a function by its number. No request names a file, so none
can read one. Requests are answered one at a time, in the thread that calls `run`.
"""

from __future__ import annotations

import asyncio
import errno
import secrets
import socket
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress

from tornado.httpserver import HTTPServer
from tornado.web import Application, Finish, RequestHandler, url

from blockfreq.driver.page.contents import Contents
from blockfreq.report.page.document import write_document
from blockfreq.report.page.packing import embed
from blockfreq.support.errors import BlockfreqError, InvalidValueError
from blockfreq.support.formatting import printable

_HOST = "127.0.0.1"
# A site whose name is made to resolve to loopback still sends that name, and is refused for it.
_OWN_NAMES = (_HOST, "localhost")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_MAX_REQUEST_BYTES = 1 << 16


def listen(port: int) -> socket.socket:
    """Return a socket on loopback at this port, or with 0 at a free one."""
    if not 0 <= port <= 0xFFFF:
        raise InvalidValueError(f"there is no port {port}; they go up to 65535")
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else "may not be used"
        raise BlockfreqError(
            f"port {port} {cause}; name another, or leave out --port to get a free one"
        ) from error


class PageServer:
    """The server of one page, which is at `url` while `run` runs."""

    def __init__(self, contents: Contents, listener: socket.socket) -> None:
        self._contents = contents
        self._listener = listener
        self.url = f"http://{_HOST}:{listener.getsockname()[1]}/"
        # A page that is left open must not take a later server's functions for its own.
        session = secrets.token_hex(8)
        index, _ = contents.index(range(len(contents.catalog.functions)))
        page = write_document(index | {"server": f"functions/{session}/"}).encode()
        routes = [
            url("/", _PageHandler, {"page": page}),
            url(rf"/functions/{session}/(\d{{1,9}})", _FunctionHandler, {"contents": contents}),
        ]
        self._application = Application(
            routes, default_handler_class=_Handler, log_function=lambda _: None
        )
        self._stopped: Future[None] = Future()

    def run(self) -> None:
        """Answer requests until `stop` is called or Ctrl-C is pressed, and then free the port."""
        with self._listener, closing(self._contents.catalog):
            asyncio.run(self._serve())

    def stop(self) -> None:
        """Make `run` return. Any thread may call this."""
        with suppress(InvalidStateError):
            self._stopped.set_result(None)

    async def _serve(self) -> None:
        server = HTTPServer(self._application, max_body_size=_MAX_REQUEST_BYTES)
        self._listener.setblocking(False)
        server.add_socket(self._listener)
        try:
            await asyncio.wrap_future(self._stopped)
        finally:
            server.stop()
            await server.close_all_connections()


class _Handler(RequestHandler):
    """Refuses other hosts' names, and has nothing to give."""

    SUPPORTED_METHODS = ("GET",)

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        if self.request.host_name not in _OWN_NAMES:
            raise self._refusal(403, f"This server answers only as {' or '.join(_OWN_NAMES)}.")

    def get(self, *path: str) -> None:
        if self.request.path.startswith("/functions/"):
            raise self._refusal(404, "The server has been started anew. Reload this page.")
        raise self._refusal(404, "There is nothing here. The page is at /.")

    def _refusal(self, status: int, message: str) -> Finish:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        return Finish(printable(message))


class _PageHandler(_Handler):
    def initialize(self, page: bytes) -> None:
        self._page = page

    def get(self, *path: str) -> None:
        self.write(self._page)


class _FunctionHandler(_Handler):
    def initialize(self, contents: Contents) -> None:
        self._contents = contents

    def get(self, *path: str) -> None:
        number = int(path[0])
        if number >= len(self._contents.catalog.functions):
            raise self._refusal(404, f"There is no function {number}.")
        try:
            [detail] = self._contents.details([number])
        except BlockfreqError as error:
            raise self._refusal(500, f"This function cannot be shown: {error}") from error
        self.set_header("Content-Type", "application/json")
        self.write(embed(detail))
