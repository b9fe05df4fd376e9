"""`for_each` on a `sync`: the values share one table, and never touch each other's rows."""

import pytest

pytestmark = pytest.mark.not_on("trino", reason="a sync cannot write to it")

NOW = "2024-03-10"


@pytest.mark.parametrize("header", [{}, {"key": "id"}], ids=["no key", "key"])
@pytest.mark.core
def test_each_value_copies_repairs_and_rebuilds_its_own_rows(project, header):
    project.sql(
        "create table orders (shop text, id int, seq int, amount int)",
        "insert into orders values ('a', 1, 1, 10), ('a', 2, 2, 20),"
        " ('b', 1, 1, 30), ('b', 2, 2, 40)",
    )
    project.query(
        "copied",
        "select id, seq, amount from orders where shop = @store",
        strategy="sync",
        cursor="seq",
        deletes="apply",
        for_each={"store": ["a", "b"]},
        **header,
    )

    def is_copied():
        return project.rows("copied", "store, id, seq, amount") == project.rows("orders")

    project.run(NOW)
    assert is_copied()

    project.sql(
        "update orders set amount = 11 where shop = 'a' and id = 1",
        "delete from orders where shop = 'a' and id = 2",
    )
    result = project.run(NOW)
    assert (result["copied[store=a]"]["status"], result["copied[store=b]"]["status"]) == (
        "ok",
        "idle",
    )
    assert is_copied()

    project.cli("rebuild", "copied[store=a]", now=NOW)
    project.sql("delete from copied where store = 'b'")
    project.run(NOW)
    assert is_copied()
    project.cli("verify", now=NOW)
