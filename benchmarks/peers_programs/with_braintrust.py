import work
from braintrust import Eval


def exact(input, output, expected):
    return float(output == expected)


result = Eval(
    "bench",
    data=work.rows(),
    task=work.system(),
    scores=[exact],
    max_concurrency=work.CONCURRENCY,
    no_send_logs=True,
)
work.tell([each.scores["exact"] == 1 for each in result.results if not each.error])
