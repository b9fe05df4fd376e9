"""`tidemark serve` on a free loopback port, with a wall clock that a test can move."""

import http.client
import json
import signal
import time
from contextlib import closing, contextmanager
from datetime import datetime
from urllib.parse import urlencode, urlsplit

from .faults import fault
from .project import PROGRAM


def eventually(check, what="the condition"):
    """Returns the first true value of `check`."""
    deadline = time.monotonic() + 90
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Gate:
    """Holds the first statement that has the text `match`, until it is opened."""

    def __init__(self, project, match):
        self.reached, self.opened = project.folder / "reached", project.folder / "opened"
        wait = f"while [ ! -e {self.opened} ] && kill -0 $PPID; do sleep 0.05; done"
        self.env = fault(f"!touch {self.reached}; {wait}", match=match)

    def wait(self):
        eventually(self.reached.exists, "the gate")

    def open(self):
        self.opened.touch()


class Service:
    def __init__(self, project):
        self.project = project
        self.shift = project.folder / "clock"
        self.log = project.folder / "serve.log"

    def start(self, now, arguments, env):
        self.set_clock(now)
        preload = f"{PROGRAM.parent / 'libclock.so'} {env.get('LD_PRELOAD', '')}"
        clock = {"LD_PRELOAD": preload, "CLOCK_SHIFT": str(self.shift)}
        command = ["serve", "--listen", "127.0.0.1:0", *arguments]
        with self.log.open("w") as log:
            self.process = self.project.start(*command, env=env | clock, stdout=log, stderr=log)
        eventually(lambda: "\n" in self.output or self.process.poll() is not None, "the start")
        assert self.output.startswith("serving "), self.output
        self.url = self.output.split()[1]
        self.address = ("127.0.0.1", urlsplit(self.url).port)
        self.token = env.get("TIDEMARK_TOKEN") or self.token_file.read_text()

    @property
    def output(self):
        return self.log.read_text()

    @property
    def token_file(self):
        return self.project.folder / ".tidemark-token"

    def set_clock(self, instant):
        """The clock goes on from there. `instant` is in UTC unless it has an offset."""
        target = datetime.fromisoformat(instant if "+" in instant else instant + "+00:00")
        draft = self.shift.with_suffix(".new")
        draft.write_text(str(int(target.timestamp()) - int(time.time())))
        draft.replace(self.shift)

    def request(self, method, path, body=None, headers=None):
        """The response, with its `body`. It sends no token of its own accord."""
        with closing(http.client.HTTPConnection(*self.address, timeout=90)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read().decode()
            return response

    @property
    def authorized(self):
        return {"Authorization": f"Bearer {self.token}"}

    def get(self, path, status=200, **parameters):
        response = self.request(
            "GET", f"/api/{path}?{urlencode(parameters)}", None, self.authorized
        )
        assert response.status == status, response.body
        return json.loads(response.body)

    def post(self, path, status=202, **body):
        response = self.request("POST", f"/api/{path}", json.dumps(body), self.authorized)
        assert response.status == status, response.body
        return json.loads(response.body)

    def __getitem__(self, name):
        return self.get("query", name=name)

    def events(self, name):
        """The query's events, oldest first."""
        return [event for event in self.get("activity")["events"][::-1] if event["name"] == name]

    def wait(self, name, **fields):
        """Waits until the query has these fields, and returns it."""

        def has_fields():
            query = self[name]
            return query if all(query.get(key) == fields[key] for key in fields) else None

        return eventually(has_fields, f"{name} to have {fields}")

    def settle(self):
        """Waits until nothing is running or due."""

        def is_idle():
            overview = self.get("overview")
            now = datetime.fromisoformat(overview["now"])
            return all(
                query["work"] is None
                and (query["next_run"] is None or datetime.fromisoformat(query["next_run"]) > now)
                and (query["backfill"] is None or query["backfill"]["state"] == "paused")
                for query in overview["queries"]
            )

        eventually(is_idle, "the scheduler to rest")

    def advance(self, instant):
        self.set_clock(instant)
        self.settle()

    def sql(self, *statements):
        """Runs statements as soon as the scheduler has let go of the database."""

        def attempt():
            try:
                return [self.project.sql(*statements)]
            except Exception as error:
                if "Could not set lock" not in str(error):
                    raise

        return eventually(attempt, "the database")[0]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(timeout=90) == 0, self.output


@contextmanager
def serving(project, now, *arguments, env=None, settle=True):
    """At the end of the block it has to stop cleanly, unless the test has ended it."""
    service = Service(project)
    try:
        service.start(now, arguments, env or {})
        if settle:
            service.settle()
        yield service
        if service.process.returncode is None:
            service.stop()
    except BaseException:
        print(service.output)
        raise
    finally:
        service.process.kill()
        service.process.wait()
