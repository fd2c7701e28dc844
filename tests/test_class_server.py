"""The command for serving a class lets in the class and the teacher, and nobody under another name.
Its visitors do not disturb each other."""

import asyncio
import base64
import re
import shlex
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import requests
from serving import ROOT, server

from benchmarks.visitor import visit


def is_let_in(port, name):
    """Open the app's WebSocket on loopback, as a browser that knows the server by this name does."""
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    headers = {
        "Host": f"{name}:{port}",
        "Origin": f"http://{name}:{port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode(),
    }
    try:
        connection.request("GET", "/_stcore/stream", headers=headers)
        return connection.getresponse().status == 101
    finally:
        connection.close()


def test_the_class_command():
    printed = re.search(r"```sh\npolelab (app .*?)```", (ROOT / "docs/serving.md").read_text("utf-8"), re.S)
    on_loopback = printed[1].replace("\\\n", "").replace("0.0.0.0", "127.0.0.1")
    expected = {"lab.example.edu": True, "localhost": True, "127.0.0.1": True, "other.example": False}
    with server([sys.executable, "-m", "core", *shlex.split(on_loopback)]) as (_, address):
        assert {name: is_let_in(urlsplit(address).port, name) for name in expected} == expected


def test_a_download_outlasts_other_visitors_clicks_and_tidying_after_them():
    async def fetched(url):
        async with visit(url) as slow:
            await slow.open("your_agent", "tab=your-code")
            address = await slow.ask_for("Download the recorder")
            async with visit(url) as other:
                for _ in range(3):
                    await other.open("your_agent", "tab=your-code")
            await asyncio.sleep(3)
            return requests.get(address)

    command = [sys.executable, "-m", "core", "app", "--server.disconnectedSessionTTL", "1"]
    with server(command) as (_, url):
        assert "def record_notebook" in asyncio.run(fetched(url)).text
