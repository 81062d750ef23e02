"""A `qanat server` on loopback, and a plain HTTP client for it."""

import base64
import http.client
import json
import re
import signal
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

from tests.support.cli import TRACEBACK, Qanat, Result, Running
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

UNEXPECTED = re.compile(r"unexpected [A-Z]\w+ in |cannot be decided for")
ENDED = {"FINISHED", "FAILED", "CANCELED", "SAVEPOINT_DONE"}


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    def ok(self) -> Any:
        assert self.status == 200, f"{self.status}: {self.text}"
        return self.json


class Api:
    """Every reply is checked for the test password."""

    def __init__(self, process: Running, auth: str | None = None, ca_file: str | None = None) -> None:
        self.process = process
        self.auth = auth
        self.ca_file = ca_file
        self.url = wait_until(self._announced_url, "the server to listen")

    @classmethod
    def start(cls, qanat: Qanat, *args: object) -> "Api":
        """Under `qanat.env` as it is now, on a free port unless `args` name one."""
        port = () if "--port" in args else ("--port", 0)
        return cls(qanat.start("server", *port, *args), qanat.env.get("QANAT_AUTH"), qanat.env.get("QANAT_TLS_CA"))

    def _announced_url(self) -> str | None:
        found = re.search(r"listening on (https?://[^\s,]+)[ ,]", self.process.err)
        assert found or self.process.is_running(), f"the server has ended:\n{self.process.err}"
        return found and found[1]

    def request(self, method: str, path: str, body: Any = None, *, headers=None, timeout=60, **query: Any) -> Response:
        """A body that is neither text nor bytes is sent as JSON."""
        url, headers = urlsplit(self.url), dict(headers or {})
        if self.auth:
            headers.setdefault("Authorization", "Basic " + base64.b64encode(self.auth.encode()).decode())
        if body is not None and not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = http.client.HTTPConnection
        if url.scheme == "https":
            kind = partial(http.client.HTTPSConnection, context=ssl.create_default_context(cafile=self.ca_file))
        with closing(kind(url.hostname, url.port, timeout=timeout)) as connection:
            connection.request(method, url.path + path + (f"?{urlencode(query)}" if query else ""), body, headers)
            reply = connection.getresponse()
            response = Response(reply.status, reply.headers, reply.read().decode())
        assert PASSWORD not in response.text, f"a reply holds a password: {response.text}"
        return response

    def get(self, path: str, **keywords: Any) -> Response:
        return self.request("GET", path, **keywords)

    def post(self, path: str, body: Any = None, **keywords: Any) -> Response:
        return self.request("POST", path, body, **keywords)

    def submit(self, job: Any, **query: Any) -> str:
        return self.post("/submit-job", job, **query).ok()["jobId"]

    def stop(self, job_id: object, **flags: bool) -> None:
        self.post("/stop-job", {"jobId": job_id, **flags}).ok()

    def info(self, job_id: object) -> Any:
        return self.get(f"/job-info/{job_id}").ok()

    def state(self, job_id: object) -> str | None:
        return self.info(job_id).get("jobStatus")

    def wait_for(self, job_id: object, state: str, timeout: float = 60) -> Any:
        """Its `/job-info` once it is in that state. Any other end fails at once."""

        def info_in_state() -> Any:
            info = self.info(job_id)
            assert info["jobStatus"] == state or info["jobStatus"] not in ENDED, info
            return info["jobStatus"] == state and info

        return wait_until(info_in_state, f"job {job_id} to be {state}", timeout)

    def health(self) -> Any:
        return self.get("/health").json

    def leads(self) -> bool:
        with suppress(OSError):
            return self.get("/health", timeout=2).json["leader"]
        return False

    def terminate(self) -> Result:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait()

    def check_log(self) -> None:
        text = self.process.out + self.process.err
        assert TRACEBACK not in text, text
        assert not UNEXPECTED.search(text), text
        assert PASSWORD not in text, "the server's log holds a password"


def job(source: Any, sink: Any, **env: Any) -> dict[str, Any]:
    """In SeaTunnel's JSON form. Write the dots of `env`'s keys as double underscores."""
    blocks = [[each] if isinstance(each, dict) else each for each in (source, sink)]
    return {
        "env": {key.replace("__", "."): value for key, value in env.items()},
        "source": blocks[0],
        "sink": blocks[1],
    }


def fake_job(rows: int = 5, **env: Any) -> dict[str, Any]:
    source = {"plugin_name": "FakeSource", "row.num": rows, "schema": {"fields": {"id": "int"}}}
    return job(source, {"plugin_name": "Console"}, **env)


def stream_job(**env: Any) -> dict[str, Any]:
    """It holds `parallelism` slots until it is stopped."""
    return fake_job(job__mode="STREAMING", **env)
