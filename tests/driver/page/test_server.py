"""What the server answers, what it refuses, and how it ends."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

import blockfreq as bf
from support.page import contents, serving, shown
from support.processes import started
from support.tools import CASES, blockfreq

IR = CASES / "server-loop.ll"


def ask(url, path="/", method="GET", **headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture(scope="module")
def url():
    with serving(bf.load(IR)) as server:
        yield server.url


def test_a_function_is_served_as_the_file_holds_it_even_after_its_ir_is_gone(tmp_path):
    paths = [shutil.copy(path, tmp_path) for path in (IR, CASES / "unnamed-blocks.ll")]
    in_file = shown(contents(bf.to_html(bf.load_all(*paths))))
    with serving(bf.load_all(*paths)) as server:
        for path in paths:
            os.remove(path)
        data = contents(ask(server.url)[1])
        served = {
            row["symbol"]: json.loads(ask(server.url, f"/{data['server']}{row['id']}")[1])
            for row in data["functions"]
        }
    assert served == in_file
    assert len(served) == 3


def test_it_answers_only_to_its_own_names(url):
    port = urlsplit(url).port
    assert ask(url, Host=f"localhost:{port}")[0] == 200
    for host in (f"other.example:{port}", "localhost.example", "127.0.0.1.example"):
        assert ask(url, Host=host) == (403, "This server answers only as 127.0.0.1 or localhost.")


def test_it_serves_nothing_but_the_page_and_its_functions(url):
    functions = "/" + contents(ask(url)[1])["server"]
    for path in (f"/{IR.name}", str(IR), "/../README.md", functions + "../0", functions + "2"):
        assert ask(url, path)[0] == 404
    assert ask(url, method="POST")[0] == 405
    assert "Reload this page" in ask(url, "/functions/0123456789abcdef/0")[1]


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(bf.BlockfreqError, match=f"^port {port} is taken; name another"):
            bf.serve(bf.load(IR), port=port)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--serve", "--port", "70000"], "there is no port 70000"),
        (["--serve", "-o", "page.html"], "--serve writes none"),
        (["--port", "8000"], "--port is for --serve"),
    ],
)
def test_options_that_do_not_fit(tmp_path, words, message):
    process = blockfreq("view", IR, *words, check=False, cwd=tmp_path)
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in process.stderr.decode()


def test_it_listens_on_loopback_and_ctrl_c_leaves_nothing_behind(tmp_path):
    options = {"stdout": subprocess.PIPE, "cwd": tmp_path, "env": {"TMPDIR": str(tmp_path)}}
    with started("view", IR, "--serve", **options) as process:
        url = process.stdout.readline().decode().strip()
        assert ask(url)[0] == 200
        sockets = psutil.Process(process.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
        assert process.stderr.read() == b"blockfreq: serving until Ctrl-C\n"
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert list(tmp_path.iterdir()) == []
