"""The small shop that several test files share."""

from datetime import date


def june(day):
    return date(2024, 6, day)


def june_shop(project):
    """One order on each of 1 to 9 June, whose amount is its day."""
    project.sql(
        "create table orders as select timestamptz '2024-05-31 12:00:00' + n * interval '1 day'"
        " as ts, cast(n as int) as amount from generate_series(1, 9) as t(n)"
    )
    project.config(sources={"orders": {"time": "ts"}})
    return project
