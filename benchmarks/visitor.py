"""A visitor to a server on loopback, who speaks the browser's own protocol and draws nothing."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

PATIENCE_SECONDS = 120


class Visitor:
    def __init__(self, socket: Any, url: str) -> None:
        self.socket, self.url = socket, url
        self.session = self.page = self.page_hash = self.query = ""
        self.elements: list[Any] = []
        self.polled = ""  # the fragment that the server has asked to be rerun

    def find(self, kind: str, label: str = "") -> list[Any]:
        found = [getattr(each, kind) for each in self.elements if each.WhichOneof("type") == kind]
        return [each for each in found if not label or each.label.startswith(label)]

    def is_told(self, words: str) -> bool:
        return any(words in each.body for each in self.find("alert") + self.find("markdown"))

    async def _replies(self, message: BackMsg) -> AsyncIterator[tuple[str, ForwardMsg]]:
        await self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(await asyncio.wait_for(self.socket.recv(), PATIENCE_SECONDS))
            yield reply.WhichOneof("type"), reply

    async def run(self, fragment: str = "", **widget: Any) -> None:
        """Run the page once. It fails if the page shows an error or a refusal."""
        message = BackMsg()
        state = message.rerun_script
        state.query_string, state.page_name, state.fragment_id = self.query, self.page, fragment
        state.page_script_hash = self.page_hash
        if widget:
            state.widget_states.widgets.add(**widget)
        async for kind, reply in self._replies(message):
            if kind == "new_session":
                self.elements, self.session = [], reply.new_session.initialize.session_id
            elif kind == "navigation":
                self.page_hash = reply.navigation.page_script_hash
            elif kind == "page_info_changed":
                self.query = reply.page_info_changed.query_string
            elif kind == "auto_rerun":
                self.polled = reply.auto_rerun.fragment_id
            elif kind == "delta" and reply.delta.HasField("new_element"):
                self.elements.append(reply.delta.new_element)
            elif kind == "script_finished" and reply.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                break
        errors = self.find("exception") + [each for each in self.find("alert") if each.format == each.ERROR]
        assert not errors, errors

    async def follow(self, until: float = float("inf")) -> None:
        """Poll, as the browser does, while a progress bar is shown."""
        while self.find("progress") and time.monotonic() < until:
            await asyncio.sleep(0.4)
            await self.run(self.polled)

    async def open(self, page: str, query: str) -> None:
        self.page, self.page_hash, self.query = page, "", query
        await self.run()
        await self.follow()

    async def click(self, label: str, fragment: str = "") -> None:
        await self.run(fragment, id=self.find("button", label)[0].id, trigger_value=True)

    async def slide(self, label: str, value: str) -> None:
        await self.run(id=self.find("slider", label)[0].id, string_array_value={"data": [value]})
        await self.follow()

    async def upload(self, name: str, data: bytes) -> None:
        """Into the last drop zone on the page."""
        file_id = uuid4().hex

        def put() -> None:
            token = requests.get(f"{self.url}/_stcore/health").cookies
            requests.put(
                f"{self.url}/_stcore/upload_file/{self.session}/{file_id}",
                files={"file": (name, data)},
                cookies=token,
                headers={"X-Xsrftoken": token["_streamlit_xsrf"]},
            ).raise_for_status()

        await asyncio.to_thread(put)
        files = {"uploaded_file_info": [{"name": name, "size": len(data), "file_id": file_id}]}
        await self.run(id=self.find("file_uploader")[-1].id, file_uploader_state_value=files)
        await self.follow()

    async def download(self, label: str) -> bytes:
        response = await asyncio.to_thread(requests.get, await self.ask_for(label))
        response.raise_for_status()
        return response.content

    async def ask_for(self, label: str) -> str:
        """Click a download button. Gives the address at which the file then waits."""
        file = {"file_id": self.find("download_button", label)[0].deferred_file_id}
        request = {"request_id": uuid4().hex, "session_id": self.session, "deferred_file": file}
        async for kind, reply in self._replies(BackMsg(backend_operation_request=request)):
            if kind == "backend_operation_response":
                answer = reply.backend_operation_response
                break
        assert not answer.error_msg, answer.error_msg
        return self.url + answer.deferred_file.url


@asynccontextmanager
async def visit(url: str) -> AsyncIterator[Visitor]:
    stream = url.replace("http", "ws") + "/_stcore/stream"
    async with connect(stream, max_size=None, ping_interval=None, open_timeout=PATIENCE_SECONDS) as socket:
        yield Visitor(socket, url)
