"""Generated files. The man page and completions are read by the real groff, bash and zsh."""

import os
import pty
import re
import select
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness.project import ENVIRONMENT, PROGRAM

BIN = Path(sys.executable).parent


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def flags_of():
    """Each command's flags, by its --help."""
    overview = output(PROGRAM, "--help").split("\nCommands\n")[1].split("\n\n")[0]
    helps = {
        name: output(PROGRAM, name, "--help") for name in re.findall(r"(?m)^  (\w[\w-]*)", overview)
    }
    assert "backfill" in helps
    return {
        name: set(re.findall(r"(?m)^  (?:-\w,|   ) (--[\w-]+)", text))
        for name, text in helps.items()
    }


def test_the_man_page_has_every_command_with_its_flags(flags_of):
    source = output(PROGRAM, "generate", "man")
    page = output(BIN / "groff", "-man", "-Tascii", "-ww", "-P-cbou", input=source)
    common = set(re.findall(r"--[\w-]+", page.split("FLAGS FOR EVERY COMMAND")[1]))
    sections = {text.split()[0]: text for text in page.split("\n   tidemark ")[1:]}
    assert sections.keys() == flags_of.keys()
    for name, flags in flags_of.items():
        assert flags <= common | set(re.findall(r"--[\w-]+", sections[name]))


def test_an_unknown_text_gets_a_suggestion(duck):
    assert "did you mean `bash`?" in duck.cli("generate", "bsh", code=2).stderr


class Shell:
    """An interactive shell on a terminal, in which `tidemark` prints its arguments."""

    def __init__(self, command, setup, folder):
        self.terminal, other_end = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": str(folder)},
            **dict.fromkeys(["stdin", "stdout", "stderr"], other_end),
        )
        os.close(other_end)
        printer = "() { printf 'GOT%s\\n' \":$*\"; }"
        self.type(f"{setup}; tidemark{printer}; dbq{printer}; tidemark")

    def type(self, keys):
        os.write(self.terminal, f"{keys}\n".encode())
        seen = ""
        while not (found := re.search(r"GOT:(.*)\r\n", seen)):
            assert select.select([self.terminal], [], [], 60)[0], seen
            seen += os.read(self.terminal, 4096).decode()
        return found[1]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=["bash", "zsh", "zsh sourced"])
def shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    for name in ["daily.sql", "sales/Monthly.SQL", "odd $(touch made).sql", "notes.txt"]:
        (folder / "queries" / name).parent.mkdir(exist_ok=True)
        (folder / "queries" / name).touch()
    (folder / "other/queries").mkdir(parents=True)
    (folder / "other/queries/weekly.sql").touch()
    (folder / "config.json").touch()
    script = folder / "functions/_tidemark"
    script.parent.mkdir()
    script.write_text(output(PROGRAM, "generate", request.param.split()[0]))
    source = f"source {shlex.quote(str(script))}"
    start = "autoload compinit; compinit -uD"
    command, setup = {
        "bash": (["bash", "--norc", "-i"], source),
        "zsh": ([BIN / "zsh", "-fi"], f"fpath+=(~/functions); {start}"),
        "zsh sourced": ([BIN / "zsh", "-fi"], f"{start}; {source}"),
    }[request.param]
    running = Shell(command, setup, folder)
    yield running
    running.close()


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("backf", "backfill"),
        ("--json backf", "--json backfill"),
        ("run --due", "run --due-only"),
        ("status --due", "status --due"),
        ("run --json da", "run --json daily"),
        ("run daily sal", "run daily sales.monthly"),
        ("run not", "run not"),
        ("run od", "run odd $(touch made)"),
        ("backfill --from da", "backfill --from da"),
        ("backfill --from=2024-01-01 da", "backfill --from=2024-01-01 daily"),
        ("-C other run w", "-C other run weekly"),
        ("run --directory=other w", "run --directory=other weekly"),
        ("import conf", "import config.json"),
        ("generate z", "generate zsh"),
    ],
)
def test_tab_completes(shell, typed, completed):
    assert shell.type(f"tidemark {typed}\t") == completed


def test_every_command_completes_each_of_its_flags(shell, flags_of):
    for name, flags in flags_of.items():
        for flag in flags:
            if sum(other.startswith(flag[:-1]) for other in flags) == 1:
                assert shell.type(f"tidemark {name} {flag[:-1]}\t").rstrip("=") == f"{name} {flag}"


def test_dbq_completes_too(shell):
    assert shell.type("dbq quer\t") == "query"


def test_init_keeps_the_database_out_of_git_unless_there_is_a_gitignore(duck):
    duck.cli("init", "new")
    assert "*.duckdb" in (duck.folder / "new/.gitignore").read_text().split()
    own = duck.write("repository/.gitignore", "own\n")
    duck.cli("init", "repository")
    assert own.read_text() == "own\n"
