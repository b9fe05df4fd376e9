"""A loopback proxy between tidemark and an engine that speaks HTTP, which records and misbehaves.

    project.proxy.on(Reply(status=503), sql="merge", times=2)
    project.proxy.on(lose_reply, sql="commit")
    project.proxy.on(kill_after, at=7)
    project.proxy.on(HANG_UP, request="GET .*/jobs/")

An action is a Reply, or a function from the proxy and the Request to one.
"""

import math
import re
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

from .api import HANG_UP, Api, Reply

ALWAYS = math.inf
LEDGER_TABLE = re.compile(r"""(?:[`"]?[\w-]+[`"]?\.)?[`"]?\w+_tidemark[`"]?\.[`"]?(\w+)[`"]?""")
JOURNALLED = re.compile(r"(?<=_tidemark\.)(queries|periods|reads|syncs|windows)\b")
NOT_FORWARDED = {
    *("host", "connection", "content-length", "content-type", "transfer-encoding", "expect"),
    *("accept-encoding", "authorization", "date", "server"),
}


class EngineError(Exception):
    """The engine refused one of the test's own statements."""


def forwarded(headers):
    return {name: value for name, value in headers.items() if name.lower() not in NOT_FORWARDED}


def call(method, url, body=None, headers=None, type="application/json"):
    """One HTTP request. Bodies are as in a Reply."""
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    with closing(connect(parts.netloc, timeout=300)) as connection:
        connection.request(
            method,
            parts._replace(scheme="", netloc="").geturl(),
            Reply(body).content if body else None,
            ({"Content-Type": type} if type else {}) | (headers or {}),
        )
        reply = connection.getresponse()
        type = reply.getheader("Content-Type")
        return Reply(reply.read(), reply.status, type, forwarded(reply.headers))


def wait_until_ready(process, log, ready):
    """Waits for a server that is starting, and raises its log if it does not."""
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, EngineError):
            if ready():
                return
        time.sleep(0.1)
    process.kill()
    raise RuntimeError(log.read_text()[-5000:])


def lose_reply(proxy, request):
    """The statement runs to its end, and tidemark hears nothing."""
    proxy.complete(proxy.forward(request))
    return HANG_UP


def kill_before(proxy, _):
    proxy.client.kill()
    return HANG_UP


def kill_after(proxy, request):
    """The statement runs to its end, and tidemark dies before it hears."""
    lose_reply(proxy, request)
    return kill_before(proxy, request)


def spoil(proxy, request):
    """The engine gets a statement that fails, in place of this one."""
    return proxy.forward(replace(request, body=proxy.body(request, "select injected_fault()")))


def shell(command):
    """An action that first runs a command to its end, on tidemark's own input and error streams."""

    def act(proxy, request):
        client = proxy.client
        streams = f"/proc/{client.pid}/fd"
        subprocess.run(f"exec <{streams}/0 2>>{streams}/2; {command}", shell=True)
        return proxy.forward(request) if client.poll() is None else HANG_UP

    return act


def plain(sql):
    """The statement on one line, with the ledger's tables named as on DuckDB and PostgreSQL."""
    return LEDGER_TABLE.sub(r"_tidemark.\1", sql).replace("\n", " ")


FAULTS = {
    "error": spoil,
    "kill": kill_before,
    "kill-after": kill_after,
    "drop": HANG_UP,
    "drop-after": lose_reply,
}


@dataclass
class Rule:
    action: object
    sql: str
    request: str | None
    at: int
    times: float
    seen: int = 0

    @property
    def fired(self):
        return self.seen >= self.at

    def applies(self, request, sql):
        if self.request:
            matches = re.search(self.request, f"{request.method} {request.target}")
        else:
            matches = sql is not None and re.search(self.sql, plain(sql), re.I | re.S)
        self.seen += bool(matches)
        return bool(matches) and self.at <= self.seen < self.at + self.times


class Proxy(Api):
    """`client` is the tidemark process that started last. `complaints` fail the test at its end."""

    def __init__(self, upstream, certificate=None):
        super().__init__(certificate)
        self.upstream = upstream
        self.rules = []
        self.complaints = []
        self.client = self.fault = self.log = None

    def statement(self, request):
        """The SQL that the request submits, or None."""
        raise NotImplementedError

    def body(self, request, sql):
        """The request's body with another statement in it."""
        raise NotImplementedError

    def complete(self, reply):
        """Sees the statement that got this first reply through to its end."""
        raise NotImplementedError

    @property
    def statements(self):
        return [sql for sql in map(self.statement, self.requests) if sql is not None]

    def on(self, action, sql="", request=None, at=1, times=1):
        """Acts on the `at`th statement that matches the pattern `sql`, for `times` matches in all.
        With `request`, counts requests whose "METHOD target" matches that instead."""
        self.rules.append(Rule(action, sql, request, at, times))
        return self.rules[-1]

    def take_faults(self, env):
        """Does for the next process what faults.c would, and returns its other variables."""
        self.rules = [rule for rule in self.rules if rule is not self.fault]
        self.log = env.get("FAULT_LOG")
        if "FAULT" in env:
            match = re.escape(JOURNALLED.sub("journal", env.get("FAULT_MATCH", "")))
            kind = env["FAULT"]
            action = shell(kind[1:]) if kind.startswith("!") else FAULTS[kind]
            self.fault = self.on(action, match, at=int(env["FAULT_AT"]))
        return {name: value for name, value in env.items() if not name.startswith("FAULT")}

    def reset(self):
        """Forgets the rules and the requests so far."""
        self.rules, self.requests = [], []

    def forward(self, request, headers=None):
        return call(
            request.method,
            self.upstream + request.target,
            request.body,
            forwarded(request.headers) | (headers or {}),
            request.headers.get("Content-Type"),
        )

    def answer(self, request):
        sql = self.statement(request)
        with self.lock:
            self.requests.append(request)
            if self.log and sql:
                with open(self.log, "a") as log:
                    print(plain(sql), file=log)
            actions = [rule.action for rule in self.rules if rule.applies(request, sql)]
        if not actions:
            return self.forward(request)
        return actions[0](self, request) if callable(actions[0]) else actions[0]

    def close(self):
        self.__exit__()
        assert not self.complaints, "\n\n".join(self.complaints)
