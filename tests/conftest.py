"""A test that takes `project` is part of the conformance suite, and runs on every engine."""

import os
import tempfile
from pathlib import Path

import hypothesis
import pytest
from harness.bigquery import BigQuery, Emulator, RealProject
from harness.database import DuckDB, Postgres
from harness.postgres import Server
from harness.project import Project
from harness.trino import Catalog, Trino

SERVED = {
    "postgres": (Postgres, "server"),
    "bigquery": (BigQuery, "bigquery_service"),
    "trino": (Trino, "trino_catalog"),
}

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    running = Server()
    yield running
    running.remove()


@pytest.fixture(scope="session")
def bigquery_service():
    real = os.environ.get("TIDEMARK_TEST_BIGQUERY")
    service = RealProject(real) if real else Emulator()
    yield service
    service.remove()


@pytest.fixture
def trino_catalog():
    catalog = Catalog(os.environ["TIDEMARK_TEST_TRINO"])
    catalog.clear()
    yield catalog
    catalog.close()


@pytest.fixture
def new_project(request, tmp_path):
    """Makes an empty project with its own database, on the engine of this name. With a
    `certificate`, the proxy in front of BigQuery or Trino speaks TLS."""

    def make(engine, **options):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        if engine == "duckdb":
            database = DuckDB(folder / "warehouse.duckdb")
        else:
            kind, fixture = SERVED[engine]
            database = kind(request.getfixturevalue(fixture), **options)
        request.addfinalizer(database.drop)
        return Project(folder, database)

    return make


@pytest.fixture
def project(new_project, engine):
    return new_project(engine)


@pytest.fixture
def duck(new_project):
    return new_project("duckdb")


@pytest.fixture
def pg(new_project):
    return new_project("postgres")


@pytest.fixture
def bq(new_project):
    return new_project("bigquery")


@pytest.fixture
def trino(new_project):
    return new_project("trino")
