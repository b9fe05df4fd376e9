"""Environments that make tidemark trace or trip over its engine calls. See faults.c.

On BigQuery and Trino the proxy does the same, except for "full".
"""

import threading
from contextlib import contextmanager
from subprocess import PIPE

from .project import PROGRAM, Result

PRELOAD = {"LD_PRELOAD": str(PROGRAM.parent / "libfaults.so")}


def fault(kind, at=1, match=None):
    return (
        PRELOAD | {"FAULT": kind, "FAULT_AT": str(at)} | ({"FAULT_MATCH": match} if match else {})
    )


def statements(project, *arguments, now=None, code=0):
    """Runs tidemark, one query at a time, and returns every statement that it sent."""
    log = project.folder / "statements.log"
    log.unlink(missing_ok=True)
    project.cli(
        *arguments, "--jobs", "1", now=now, code=code, env=PRELOAD | {"FAULT_LOG": str(log)}
    )
    return log.read_text().splitlines()


def wait_for_line(process, text):
    """Reads the process's stderr up to a line with this text. Returns False if it ends first."""
    return any(text in line for line in process.stderr)


def finish(process):
    """Waits for a process to end, and lets it go on first if it is held."""
    stdout, stderr = process.communicate(timeout=300)
    return Result(process.returncode, stdout, stderr)


@contextmanager
def running(project, *arguments, **options):
    """Starts tidemark, and kills it at the end of the block, or if the test hangs on it."""
    with project.start(*arguments, stdin=PIPE, **options) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@contextmanager
def held(project, *arguments, now=None, at=1, match=None):
    """Starts tidemark, and holds it just before a statement until `finish`."""
    hold = fault("!echo held here >&2; exec cat >/dev/null 2>&1", at, match)
    with running(project, *arguments, now=now, env=hold) as process:
        assert wait_for_line(process, "held here"), finish(process).text
        yield process
