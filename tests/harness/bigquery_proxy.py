"""The proxy in front of BigQuery: it checks syntax, and scripts what an emulator cannot do."""

import re
import threading
from dataclasses import replace
from urllib.parse import urlencode

from .api import Reply
from .proxy import Proxy

JOB_PATH = re.compile(r"/(?P<kind>jobs|queries)/(?P<id>[^/]+)(?P<cancel>/cancel)?$")
SCRIPT_BYTES = "@@script.bytes_billed"
STOPPED = {"reason": "stopped", "message": "Job execution was cancelled"}


def http_error(status, reason, message="scripted failure"):
    errors = [{"reason": reason, "message": message, "domain": "global"}]
    return Reply({"error": {"code": status, "message": message, "errors": errors}}, status)


class HeldJob:
    """An action for one jobs.insert. The job is RUNNING, and has done nothing, until it is
    released, failed or cancelled."""

    def __init__(self):
        self.started, self.ended = threading.Event(), threading.Event()
        self.error = None

    def __call__(self, proxy, request):
        self.proxy, self.request = proxy, request
        self.reference = {"location": "US"} | request.json["jobReference"]
        proxy.held[self.reference["jobId"]] = self
        self.started.set()
        return Reply(self.resource())

    @property
    def cancelled(self):
        return self.error == STOPPED

    def release(self):
        self.proxy.complete(self.proxy.send(self.request))
        del self.proxy.held[self.reference["jobId"]]
        self.ended.set()

    def fail(self, reason, message="scripted failure"):
        self.error = {"reason": reason, "message": message}
        self.ended.set()
        return self

    def resource(self):
        status = {"state": "RUNNING"}
        if self.error:
            status = {"state": "DONE", "errorResult": self.error, "errors": [self.error]}
        return self.request.json | {"jobReference": self.reference, "status": status}

    def answer(self, request, path):
        if path["cancel"]:
            if not self.error:
                self.fail(**STOPPED)
            return Reply({"job": self.resource()})
        if path["kind"] == "jobs":
            return Reply(self.resource())
        self.ended.wait(min(int(request.params.get("timeoutMs", 10_000)) / 1000, 0.2))
        if self.error:
            return http_error(499 if self.cancelled else 400, **self.error)
        return Reply({"jobReference": self.reference, "jobComplete": False})


def failed_job(reason, message="scripted failure"):
    """An action: the job is accepted, and ends with this error having done nothing."""
    return lambda proxy, request: HeldJob().fail(reason, message)(proxy, request)


class BigQueryProxy(Proxy):
    """`page_size` caps the rows of a reply. `bytes` is a function from a statement to the bytes
    that it reads, for dry runs and finished jobs; maximumBytesBilled is then enforced. A
    syntax error fails the test, unless `mistakes_expected`."""

    def __init__(self, service, certificate=None):
        super().__init__(service.url, certificate)
        self.service = service
        self.held = {}
        self.job_sql = {}
        self.page_size = None
        self.bytes = None
        self.mistakes_expected = False

    def statement(self, request):
        return self.query(request).get("query")

    def body(self, request, sql):
        body = request.json
        (body["configuration"]["query"] if "configuration" in body else body)["query"] = sql
        return Reply(body).content

    def query(self, request):
        """The settings of a query, which jobs.query has flat and jobs.insert nested."""
        if request.method != "POST" or not re.match(r"/bigquery/.*/(jobs|queries)$", request.path):
            return {}
        settings = request.json.get("configuration")
        return settings | settings.get("query", {}) if settings else request.json

    def complete(self, reply):
        if reference := reply.status == 200 and reply.json.get("jobReference", {}):
            self.service.wait(reference)

    def forward(self, request):
        path = JOB_PATH.search(request.path)
        if path and (job := self.held.get(path["id"])):
            return job.answer(request, path)
        if sql := self.statement(request):
            query, job_id = self.query(request), request.json.get("jobReference", {}).get("jobId")
            if job_id in self.held:
                return http_error(409, "duplicate", f"Already Exists: Job {job_id}")
            if error := self.service.syntax_error(sql):
                if not self.mistakes_expected:
                    self.complaints.append(f"{error}\n{sql}")
                return self.refuse(request, "invalidQuery", error)
            cap = not query.get("dryRun") and query.get("maximumBytesBilled")
            if self.bytes and cap and self.bytes(sql) > int(cap):
                message = f"Query exceeded limit for bytes billed: {cap}."
                return self.refuse(request, "bytesBilledLimitExceeded", message)
        return self.send(request)

    def refuse(self, request, reason, message):
        if "jobId" in request.json.get("jobReference", {}) and not self.query(request).get(
            "dryRun"
        ):
            return failed_job(reason, message)(self, request)
        return http_error(400, reason, message)

    def with_script_bytes(self, request):
        """The emulator has no such variable."""
        sql = self.statement(request)
        if not self.service.is_emulated or SCRIPT_BYTES not in (sql or ""):
            return request
        count = self.bytes(sql) if self.bytes else 0
        return replace(request, body=self.body(request, sql.replace(SCRIPT_BYTES, str(count))))

    def send(self, request):
        sent = self.with_script_bytes(self.paged(request))
        reply = super().forward(sent, self.service.headers())
        if reply.status == 200 and reply.content and re.search("/(jobs|queries)", request.path):
            reply.body = self.with_bytes(reply.json, self.statement(request))
        return reply

    def paged(self, request):
        if not self.page_size or "/queries" not in request.path:
            return request
        given = request.json if request.body else request.params
        size = min(self.page_size, int(given.get("maxResults", self.page_size)))
        given |= {"maxResults": size}
        if request.body:
            return replace(request, body=Reply(given).content)
        return replace(request, target=f"{request.path}?{urlencode(given)}")

    def with_bytes(self, body, sql):
        job_id = body.get("jobReference", {}).get("jobId")
        sql = self.job_sql.setdefault(job_id, sql) if job_id and sql else sql
        sql = sql or self.job_sql.get(job_id)
        if self.bytes and sql:
            statistics = body.get("statistics", {})
            count = str(self.bytes(sql))
            for part in (body, statistics, statistics.get("query", {})):
                if "totalBytesProcessed" in part:
                    part["totalBytesProcessed"] = count
                if "totalBytesBilled" in part and job_id:
                    part["totalBytesBilled"] = count
        return body
