"""`--where` and `--by`, and what a CI log is shown."""

import pytest

from tests.shop import Shop


@pytest.fixture
def shop(project):
    shop = Shop(project)
    channels = ["E-mail", "chat", ["chat", "E-mail"], None]
    shop.cases([shop.row(n, canal=channels[n % 4], plano="pro" if n < 4 else "grátis") for n in range(8)])
    return shop


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--where", "Canal=e-mail"], "0246"),
        (["--where", "canal=chat", "--where", "plano=GRÁTIS"], "56"),
        (["--where", "canal=chat", "--where", "canal="], "123567"),
        (["--where", "canal=chat", "--category", "a"], "26"),
    ],
)
def test_where_chooses_cases_and_the_run_is_no_proof(shop, options, ids):
    report = shop.bancada("run", "--json", *options).json
    assert ("".join(case["id"][1] for case in report["cases"]), report["complete"]) == (ids, False)


def test_by_gives_rates_that_never_gate(shop):
    shop.breaks("q3", "q7")
    ran = shop.bancada("run", "--json", "--by", "canal")
    rates = {value: (rate["passed"], rate["cases"]) for value, rate in ran.json["slices"]["canal"].items()}
    assert (ran.code, rates) == (0, {"(none)": (0, 2), "chat": (4, 4), "E-mail": (4, 4)})


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--where", "canl=chat"], 'Did you mean "canal"'),
        (["--where", "canal=chta"], 'Did you mean "chat"'),
        (["--where", "canal"], "COLUMN=VALUE"),
        (["--where", "canal=", "--category", "a"], "together"),
        (["--by", "plan"], 'Did you mean "plano"'),
    ],
)
def test_a_filter_that_names_nothing_is_refused(shop, options, said):
    ran = shop.bancada("run", *options)
    assert (ran.code, said in ran.err, shop.calls()) == (2, True, 0)


@pytest.mark.parametrize("command", [["run"], ["approve"], ["regrade"], ["compare", "latest", "latest"]])
def test_in_ci_the_terminal_is_masked_unless_asked(shop, command):
    shop.cases([*shop.rows, shop.row(9, expected="529.982.247-25")])
    shop.bancada("run")
    shown = [shop.bancada(*command, *more, env={"CI": "true"}).out for more in ([], ["--unmasked"])]
    assert ["529.982" in out for out in shown] == [False, True]
