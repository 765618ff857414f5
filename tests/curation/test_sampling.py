import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bancada.curation.sampling import allocate, miss_chance

ROWS = [
    {"input": f"{name} {n} de a{n}@exemplo.com", "expected": name, "meta": {"fila": name.upper() if n % 2 else name}}
    for name, size in (("fatura", 600), ("pedido", 350), ("raro", 50))
    for n in range(size)
]


def sample(bancada, out, *flags, source="log.jsonl"):
    return bancada("cases", "sample", source, "--out", out, "--by", "meta.fila", "--size", 20, *flags)


def test_minimums_come_first_and_the_rest_is_proportional(bancada, project, load):
    project.jsonl("log.jsonl", ROWS)
    ran = sample(bancada, "c.csv", "--min-each", 3)
    assert Counter(case.category for case in load("c.csv")) == {"fatura": 10, "pedido": 7, "raro": 3}
    assert 'A plain draw of 20 would miss "raro" 35% of the time' in ran.out
    assert "@" not in project.read("c.csv")


def test_a_seed_repeats_the_sample_whatever_the_order_of_the_rows(bancada, project, load):
    project.jsonl("log.jsonl", ROWS)
    project.jsonl("reversed.jsonl", ROWS[::-1])

    def drawn(out, *flags, **source):
        assert sample(bancada, out, *flags, **source).code == 0
        return {case.input.partition(" de ")[0] for case in load(out)}

    assert drawn("a.jsonl") == drawn("a.jsonl") == drawn("b.jsonl", source="reversed.jsonl")
    assert drawn("a.jsonl") != drawn("c.jsonl", "--seed", 7)
    assert sample(bancada, "a.jsonl", "--seed", 7).code == 2


def test_a_question_that_the_log_repeats_is_drawn_once(bancada, project, load):
    project.jsonl("log.jsonl", ROWS[:2] * 50)
    assert "only 2 different inputs" in sample(bancada, "c.jsonl").err
    assert len(load("c.jsonl")) == 2


@pytest.mark.parametrize(
    ("flags", "message"), [(("--min-each", 7), "need a sample of 21"), (("--by", "mta"), '"meta"')]
)
def test_what_cannot_be_drawn_is_refused(bancada, project, flags, message):
    project.jsonl("log.jsonl", ROWS)
    ran = sample(bancada, "c.csv", *flags)
    assert ran.code == 2
    assert message in ran.err


@given(st.lists(st.integers(1, 50), min_size=1, max_size=6), st.integers(0, 3), st.integers(18, 120))
def test_quotas_fill_the_size_and_respect_every_bound(sizes, minimum, size):
    rows = {str(index): 3 * number for index, number in enumerate(sizes)}
    available = {key: number // 3 for key, number in rows.items()}
    quotas = allocate(rows, available, size, minimum)
    assert sum(quotas.values()) == min(size, sum(sizes))
    assert all(min(minimum, available[key]) <= quotas[key] <= available[key] for key in rows)


@pytest.mark.parametrize(("rows", "total", "draws"), [(5, 100, 20), (1, 2, 1), (3, 10, 8), (50_000, 10**6, 20)])
def test_the_chance_of_a_miss_is_exact(rows, total, draws):
    assert miss_chance(rows, total, draws) == pytest.approx(math.comb(total - rows, draws) / math.comb(total, draws))
