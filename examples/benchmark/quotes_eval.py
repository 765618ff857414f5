"""The team's own eval: the sums that its customers ask about. This one decides. A model wrote the cases."""

from solver import LAST_NUMBER, solver

from bancada import Eval, Gate
from bancada.graders import number

quotes = Eval(
    "quotes",
    cases="quotes.csv",
    system=solver,
    graders=[number(decimal=",", extract=LAST_NUMBER)],
    gate=Gate(overall=0.8),
)
