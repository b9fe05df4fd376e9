"""A test's dataset on the BigQuery emulator, or in a real project, behind a proxy."""

import base64
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlencode

import pytest

from .bigquery_proxy import BigQueryProxy
from .postgres import free_port
from .project import ENVIRONMENT, ROOT
from .proxy import EngineError, call, wait_until_ready
from .remote import Remote

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PARTITIONS = {
    "DATE": "{}",
    "DATETIME": "datetime_trunc({}, hour)",
    "TIMESTAMP": "timestamp_trunc({}, hour)",
}
DECODERS = {
    "BIGNUMERIC": Decimal,
    "BOOLEAN": lambda text: text == "true",
    "BYTES": base64.b64decode,
    "DATE": date.fromisoformat,
    "DATETIME": datetime.fromisoformat,
    "FLOAT": float,
    "INTEGER": int,
    "NUMERIC": Decimal,
    "TIME": time_of_day.fromisoformat,
    "TIMESTAMP": lambda text: EPOCH + timedelta(microseconds=int(text)),
}


def decode(cell, field):
    if cell["v"] is None:
        return None
    if field.get("mode") == "REPEATED":
        return [decode(item, field | {"mode": "NULLABLE"}) for item in cell["v"]]
    return DECODERS.get(field["type"], lambda value: value)(cell["v"])


class Service:
    def headers(self):
        return {}

    def api(self, method, path, body=None, **params):
        url = f"{self.url}/bigquery/v2/projects/{path}?{urlencode(params)}"
        reply = call(method, url, body, self.headers())
        if reply.status >= 300:
            raise EngineError(
                f"{reply.json['error']['message']}\n{(body or {}).get('query', path)}"
            )
        return reply.json if reply.content else {}

    def wait(self, job):
        path = f"{job['projectId']}/jobs/{job.get('jobId')}"
        while "jobId" in job and self.api("GET", path, location="US")["status"]["state"] != "DONE":
            time.sleep(0.05)


class Emulator(Service):
    """One for each test process. See emulator.py."""

    is_emulated = True

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tidemark-bq-"))
        port, log = free_port(), self.folder / "log"
        self.url = f"http://127.0.0.1:{port}"
        self.parsed = set()
        python = ROOT / ".deps" / "bigquery" / "bin" / "python"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [python, "-P", Path(__file__).with_name("emulator.py"), str(port), self.folder],
                stdout=output,
                stderr=output,
                env=ENVIRONMENT | {"TZ": "UTC"},
            )
        wait_until_ready(self.process, log, lambda: not self.syntax_error("select 1"))

    def syntax_error(self, sql):
        """What Google's own parser has against the statement or script, if anything."""
        shape = re.sub(r"\d", "0", sql)
        if shape in self.parsed:
            return None
        error = call("POST", f"{self.url}/syntax", {"sql": sql}).json.get("error")
        if not error:
            self.parsed.add(shape)
        return error

    def new_project(self):
        return f"test-{uuid.uuid4().hex[:8]}"

    def datasets(self, database):
        listed = self.api("GET", f"{database.project}/datasets").get("datasets", [])
        return [dataset["datasetReference"]["datasetId"] for dataset in listed]

    def allow_named_datasets(self):
        pass

    def clean(self, database):
        assert call("DELETE", f"{self.url}/projects/{database.project}").status == 200

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class RealProject(Service):
    """Signs in with gcloud's application default credentials. Only datasets that begin with a
    test's own random name are listed or dropped."""

    url = "https://bigquery.googleapis.com"
    is_emulated = False

    def __init__(self, project):
        self.project = project
        self.token, self.expiry = None, 0

    def headers(self):
        if time.time() > self.expiry:
            command = ["gcloud", "auth", "application-default", "print-access-token"]
            self.token = subprocess.check_output(command, text=True).strip()
            self.expiry = time.time() + 600
        return {"Authorization": f"Bearer {self.token}"}

    def syntax_error(self, _):
        return None

    def new_project(self):
        return self.project

    def datasets(self, database):
        listed = self.api("GET", f"{self.project}/datasets", all="true", maxResults=10_000)
        names = [dataset["datasetReference"]["datasetId"] for dataset in listed.get("datasets", [])]
        return [name for name in names if database.name in name]

    def allow_named_datasets(self):
        pytest.skip("a dataset with a fixed name could be one of the project's own")

    def clean(self, database):
        for name in self.datasets(database):
            self.api("DELETE", f"{self.project}/datasets/{name}", deleteContents="true")

    def remove(self):
        pass


class BigQuery(Remote):
    engine = "bigquery"

    def __init__(self, service, certificate=None):
        self.service = service
        self.project = service.new_project()
        self.name = f"test_{uuid.uuid4().hex[:12]}"
        self.url = f"bigquery://{self.project}/{self.name}?location=US"
        self.proxy = BigQueryProxy(service, certificate)
        self.dataset = {"projectId": self.project, "datasetId": self.name}
        body = {"datasetReference": self.dataset, "location": "US"}
        service.api("POST", f"{self.project}/datasets", body)

    @property
    def environment(self):
        return {"BIGQUERY_EMULATOR_HOST": self.proxy.url}

    def use_named_schema(self):
        self.service.allow_named_datasets()

    def translate(self, sql):
        """Sources are partitioned by their first time column, as BigQuery's users have them. Hours
        suit the periods of most zones."""
        spelt = super().translate(sql)
        head = re.match(r"(?is)(create table (?:if not exists )?\S+ (?:\(.*\)$)?)", spelt)
        if not head:
            return spelt
        query = {"query": spelt, "useLegacySql": False, "defaultDataset": self.dataset}
        job = {"configuration": {"query": query, "dryRun": True}}
        planned = self.service.api("POST", f"{self.project}/jobs", job)["statistics"]["query"]
        for field in planned["schema"]["fields"]:
            if clause := PARTITIONS.get(field["type"]):
                column = clause.format(f"`{field['name']}`")
                return f"{head[1]} partition by {column} {spelt[head.end() :]}"
        return spelt

    def native(self, sql):
        """Runs a statement or script that is in BigQuery's own spelling."""
        if error := self.service.syntax_error(sql):
            raise EngineError(f"{error}\n{sql}")
        body = {"query": sql, "useLegacySql": False, "defaultDataset": self.dataset}
        body |= {"location": "US", "formatOptions": {"useInt64Timestamp": True}}
        page = self.service.api("POST", f"{self.project}/queries", body)
        rows = page.get("rows", [])
        while not page["jobComplete"] or page.get("pageToken"):
            params = {"location": "US", "formatOptions.useInt64Timestamp": "true"}
            params |= {"pageToken": page["pageToken"]} if page.get("pageToken") else {}
            path = f"{self.project}/queries/{page['jobReference']['jobId']}"
            page = self.service.api("GET", path, **params)
            rows += page.get("rows", [])
        return [tuple(map(decode, row["f"], page["schema"]["fields"])) for row in rows]

    def relations(self):
        def tables(dataset):
            path = f"{self.project}/datasets/{dataset}/tables"
            listed = self.service.api("GET", path, maxResults=1000).get("tables", [])
            return [table["tableReference"]["tableId"] for table in listed]

        return {dataset: tables(dataset) for dataset in self.service.datasets(self)}

    def drop(self):
        try:
            self.proxy.close()
        finally:
            self.service.clean(self)
