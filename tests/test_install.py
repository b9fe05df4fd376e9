"""`make install` and `make dist`, used by an ordinary user who has no checkout."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.api import Api, make_certificate
from harness.project import PROGRAM, ROOT

pytestmark = pytest.mark.skipif(PROGRAM.parent.name != "build", reason="packs only build/")

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
CHECKOUT = {str(ROOT), str((ROOT / ".deps").resolve())}
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|nss_\w+))\.so\.\d")


def make(*arguments):
    """Without building, since `make test` has."""
    subprocess.run(["make", "-sC", ROOT, "-o", "all", *arguments], check=True, umask=0o077)


@pytest.fixture(scope="module", params=["install", "dist"])
def prefix(request):
    """Each is moved after it is made. pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        if request.param == "install":
            make("install", f"DESTDIR={folder}", "PREFIX=/tidemark-staged")
        else:
            make("dist", f"DIST_DIR={folder}")
            subprocess.run(["tar", "-xf", *folder.glob("*.tar.gz")], cwd=folder, check=True)
        (made,) = folder.glob("tidemark-*/")
        yield made.rename(folder / "moved here")


@pytest.fixture
def home(prefix):
    folder = Path(tempfile.mkdtemp(dir=prefix.parent))
    folder.chmod(0o777)
    return folder


def call(program, home, *arguments, code=0, **env):
    done = subprocess.run(
        [program, *arguments], cwd=home, env=env, capture_output=True, text=True, **NOBODY
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_init_and_run_load_only_the_bundle_and_glibc(prefix, home):
    link = home / "link"
    link.symlink_to(prefix / "bin/tidemark")
    call(link, home, "init")
    loaded = re.findall(r"calling init: (.*)", call(link, home, "run", LD_DEBUG="libs"))
    assert str(prefix / "lib/tidemark/libduckdb.so") in loaded
    for path in map(Path, loaded):
        assert path.is_relative_to(prefix) or GLIBC.fullmatch(path.name)
    call(link, home, "verify")


def test_nothing_names_the_checkout_or_links_outside(prefix):
    patterns = [f"--regexp={path}/" for path in CHECKOUT]
    found = subprocess.run(["grep", "-rlF", *patterns, prefix], capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")
    for path in prefix.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(prefix)
        assert path.stat().st_mode & 0o006 == 0o004


def test_time_zones_come_from_the_bundle(prefix, home):
    """The bundle's Tokyo is given Kathmandu's clock, which no host would give it."""
    zones = prefix / "lib/tidemark/zoneinfo"
    shutil.copy(zones / "Asia/Kathmandu", zones / "Asia/Tokyo")
    (home / "tidemark.yaml").write_text("timezone: Asia/Tokyo\n")
    (home / "queries").mkdir()
    (home / "queries/start.sql").write_text("select @start")
    sql = call(prefix / "bin/tidemark", home, "render", "start", "--period", "2024-05-02")
    assert "2024-05-01 18:15:00" in sql


def test_https_trusts_the_bundled_authorities(prefix, home):
    certificate = make_certificate(home / "server.pem")
    authorities = prefix / "lib/tidemark/cacert.pem"
    assert authorities.read_text().count("BEGIN CERTIFICATE") > 100
    with Api(certificate) as api:
        api.serve([{"answer": 42}])
        (home / "queries").mkdir()
        (home / "queries/answers.sql").write_text(
            f"/*---\nfetch: {api.url}/answers.json\nretries: 0\n---*/\nselect * from @file"
        )
        assert "certificate" in call(prefix / "bin/tidemark", home, "run", code=1)
        assert api.requests == []
        authorities.write_text(authorities.read_text() + certificate.read_text())
        call(prefix / "bin/tidemark", home, "run")
        assert api.targets == ["/answers.json"]


def test_the_extras_and_licences_are_there(prefix, home):
    statement = call(prefix / "bin/dbq", home, "query", "select 1 from [a.b@]", "--onlyStatement")
    assert statement.strip() == "select 1 from [a.b@-10800000-]"
    assert "tidemark serve" in (prefix / "lib/systemd/system/tidemark@.service").read_text()
    for what, path in {
        "man": "man/man1/tidemark.1",
        "bash": "bash-completion/completions/tidemark",
        "zsh": "zsh/site-functions/_tidemark",
        "schema": "tidemark/tidemark.schema.json",
    }.items():
        generated = call(prefix / "bin/tidemark", home, "generate", what)
        assert (prefix / "share" / path).read_text() == generated

    packages = list((prefix / "share/doc/tidemark/licenses").iterdir())
    names = {package.name.rsplit("-", 2)[0] for package in packages}
    assert names >= {"libduckdb", "libglib", "gnutls", "libstdcxx", "tzdata", "ca-certificates"}
    for package in packages:
        assert {path.name for path in package.iterdir()} > {"SPDX", "recipe"}
