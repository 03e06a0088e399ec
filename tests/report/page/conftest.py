"""One tab of headless Chromium for each file of tests, and the programs that they look at."""

import shutil
from typing import NamedTuple

import pytest

import blockfreq as bf
from support.browser import WINDOW, browser_tab
from support.page import serving, write_page
from support.tools import CASES


class Program(NamedTuple):
    module: bf.Module
    profile: bf.Profile
    url: str


@pytest.fixture(scope="module")
def shared_tab():
    pytest.importorskip("playwright")
    with browser_tab() as tab:
        mishaps = []

        def on_request(request):
            if not (request.is_navigation_request() or request.url.startswith("http://127.0.0.1:")):
                mishaps.append(request.url)

        tab.on("pageerror", mishaps.append)
        tab.on("console", lambda message: mishaps.append(message.text))
        tab.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        tab.on("request", on_request)
        yield tab, mishaps


@pytest.fixture
def mishaps(shared_tab):
    """Any error, complaint of the content policy, alert or stray request fails the test."""
    shared_tab[1].clear()
    yield shared_tab[1]
    assert not shared_tab[1]


@pytest.fixture
def tab(shared_tab, mishaps):
    tab, _ = shared_tab
    tab.goto("about:blank")
    tab.set_viewport_size(WINDOW)
    tab.emulate_media(color_scheme="light")
    yield tab
    tab.evaluate("try { localStorage.clear() } catch {}")


def recorded(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    source = shutil.copy(CASES / "page" / name, folder)
    profile = bf.record(source)
    return folder, bf.load(source, profile=profile), profile


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    folder, module, profile = recorded("many.c", tmp_path_factory)
    return Program(module, profile, write_page(folder, module, profile=profile))


@pytest.fixture(scope="session")
def orders(tmp_path_factory):
    _, module, profile = recorded("orders.cpp", tmp_path_factory)
    with serving(module, profile=profile) as server:
        yield Program(module, profile, server.url)


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    if not shutil.which("rustc"):
        pytest.skip("needs rustc")
    _, module, profile = recorded("words.rs", tmp_path_factory)
    with serving(module, profile=profile) as server:
        yield Program(module, profile, server.url)
