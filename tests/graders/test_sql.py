import contextlib
import sqlite3
from pathlib import Path

import pytest

from bancada.errors import InputError
from bancada.graders import sql
from tests.graders.helpers import grade, status

NAMES = "select nome from clientes"
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"


@pytest.fixture(autouse=True)
def database(clean_environment):
    path = Path("db/loja #1.sqlite")
    path.parent.mkdir()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "create table clientes (nome, uf, saldo);"
            "insert into clientes values ('Bia', 'SP', 0.1), ('Ana', 'SP', 0.2), ('Caio', null, 0.3)"
        )
    return path


@pytest.mark.parametrize(
    ("expected", "output", "result"),
    [
        (NAMES, "```sql\nSELECT c.nome AS n FROM clientes c ORDER BY 1;\n```", "passed"),
        (f"{NAMES} order by nome", NAMES, "failed"),
        (f"{NAMES} ORDER\n BY nome", NAMES, "failed"),
        (f"{NAMES} order by nome", f"{NAMES} order by lower(nome)", "passed"),
        (f"select * from ({NAMES} order by nome limit 9)", NAMES, "passed"),
        (f"{NAMES} where nome != 'order by'", f"{NAMES} order by nome", "passed"),
        ("select uf from clientes", "select distinct uf from clientes", "failed"),
        ("select 0.3", "select sum(saldo) from clientes where uf = 'SP'", "passed"),
        ("select 3", "select 3.0", "passed"),
        ("select 12345678901.23", "select 12345678901.24", "failed"),
        (NAMES, f"```sql\n{NAMES}\n```\nResultado:\n```\nBia\n```", "passed"),
        (NAMES, f"```sql\n{NAMES}\n```\nou\n```sql\nselect 1\n```", "failed"),
        (NAMES, f"`{NAMES}`", "passed"),
        ("select 3", "select '3'", "failed"),
        ("select 1 union select 2", "select value from json_each('[2, 1]')", "passed"),
        (f"{NAMES} where 0", "-- não sei", "failed"),
        (f"{NAMES} where 0", "", "failed"),
        (NAMES, None, "failed"),
        (NAMES, "select '\x00'", "failed"),
    ],
)
def test_rows_are_compared_as_multisets_and_in_order_when_asked(database, expected, output, result):
    assert status(sql(database, allow_empty=True), output, expected) == result


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (f"{NAMES} where uf = 'SP'", 'expected 3 rows, got 2; missing ("Caio")'),
        ("select nome, uf from clientes", 'expected 1 column, got 2: ("Bia", "SP")'),
        ("select name from clientes", "the query failed: no such column: name"),
        (ENDLESS.format("i"), "expected 3 rows, got over 50"),
        (ENDLESS.format("count(*)"), "the query ran for over 0.3 s"),
        ("select zeroblob(1000000000)", "the query failed: string or blob too big"),
    ],
)
def test_a_wrong_invalid_or_endless_query_fails_with_the_cause(database, output, reason):
    graded = grade(sql(database, max_rows=50, seconds=0.3), output, NAMES)
    assert (graded.status, graded.reason) == ("failed", reason)


@pytest.mark.parametrize(
    "query",
    [
        "delete from clientes returning nome",
        "drop table clientes",
        f"{NAMES}; drop table clientes",
        "create temp table t (a)",
        "attach 'other.sqlite' as other",
        "vacuum into 'copy.sqlite'",
        "pragma journal_mode = wal",
        "update sqlite_master set sql = ''",
    ],
)
def test_a_produced_query_changes_nothing_and_attaches_nothing(database, query):
    before = database.read_bytes()
    assert status(sql(database), query, NAMES) == "failed"
    assert database.read_bytes() == before
    assert [path for path in Path().rglob("*") if path.is_file()] == [database]


def test_a_bad_database_or_expected_query_is_refused_before_any_call(database):
    Path("notes.txt").write_text("not a database, though long enough to be taken for one" * 9)
    for path, message in (("missing.sqlite", "no database at"), ("notes.txt", "cannot open")):
        with pytest.raises(InputError, match=message):
            grade(sql(path), NAMES, NAMES)
    with pytest.raises(InputError, match="line 2: sql: the expected query failed: no such table"):
        grade(sql(database), NAMES, "select * from pedidos")
    with pytest.raises(InputError, match="over 2 rows"):
        grade(sql(database, max_rows=2), NAMES, NAMES)


def test_a_case_may_choose_a_database_but_not_leave_its_folder(database):
    Path("private.sqlite").write_bytes(database.read_bytes())
    grader = sql("db/{{ db }}.sqlite")
    assert status(grader, NAMES, NAMES, extra={"db": "loja #1"}) == "passed"
    with pytest.raises(InputError, match="is outside"):
        grade(grader, NAMES, NAMES, extra={"db": "../private"})


def test_a_database_with_no_rows_is_refused_since_any_query_would_pass(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.executescript("delete from clientes")
    with pytest.raises(InputError, match="has no rows"):
        grade(sql(database), "select uf from clientes", NAMES)
