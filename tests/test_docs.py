"""The manual's first steps work as written, and its links lead somewhere."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from harness.database import DuckDB
from harness.project import PROGRAM, ROOT
from test_examples import shell

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_readme_repairs_a_late_order(tmp_path):
    [query], [_, commands] = blocks(ROOT / "README.md", "sql"), blocks(ROOT / "README.md", "sh")
    program = 'tidemark() { "$PROGRAM" "$@"; }\n'
    late_day = (datetime.now(UTC) - timedelta(9)).date()

    output = shell(program + commands, tmp_path, PROGRAM=PROGRAM)
    (tmp_path / "first" / "queries" / "readme.sql").write_text(query)
    shell(
        f"{program} tidemark run; tidemark verify; tidemark test",
        tmp_path / "first",
        PROGRAM=PROGRAM,
    )

    assert f"repair {late_day} (orders +1 row)" in output
    [(revenue,)] = DuckDB(tmp_path / "first" / "warehouse.duckdb").sql(
        f"select revenue from readme where day = '{late_day}' and store = 'north'"
    )
    assert revenue > 500


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_page_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
