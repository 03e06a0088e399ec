"""Making pages, reading their data, and driving them in a browser."""

import base64
import json
import re
import zlib
from contextlib import contextmanager
from threading import Thread

import blockfreq as bf

TIMES = "\N{MULTIPLICATION SIGN}"


def contents(html):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


def unpack(row):
    return json.loads(zlib.decompress(base64.b64decode(row["packed"])))


def shown(data):
    """Return the details of each function that a page holds, by symbol."""
    return {row["symbol"]: unpack(row) for row in data["functions"] if "packed" in row}


def write_page(folder, modules, **options):
    """Return the address of a new page."""
    path = folder / "page.html"
    path.write_text(bf.to_html(modules, **options), encoding="utf-8")
    return path.as_uri()


@contextmanager
def serving(modules, **options):
    """Yield a server that runs in a thread."""
    server = bf.serve(modules, **options)
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def expect(locator):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=60_000)
    return sync_api.expect(locator)


def visit(tab, address):
    """Open a function's address, and wait until it is drawn."""
    tab.goto(address)
    expect(tab.locator(".listing.selected")).to_be_attached()


def block(tab, text):
    return tab.locator(".block", has_text=text)


def press(tab, keys):
    for key in keys.split():
        tab.keyboard.press(key)


def expect_function(tab, name):
    expect(tab.locator("#name")).to_have_text(name)
    expect(tab.locator(".listing.selected")).to_be_attached()


def expect_selected(tab, caption, line):
    expect(tab.locator(".block.selected")).to_contain_text(caption)
    expect(tab.locator(".line.selected .number")).to_have_text(str(line))


def cells(rows):
    """Return the text of each cell of a locator's rows."""
    expect(rows.first).to_be_attached()
    return rows.evaluate_all("rows => rows.map(row => [...row.children].map(c => c.textContent))")
