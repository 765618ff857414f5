import work
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

cases = [Case(inputs=row["input"], expected_output=row["expected"]) for row in work.rows()]
dataset = Dataset(name="bench", cases=cases, evaluators=[EqualsExpected()])
# Its table has a row for each case, and printing that would take longer than the run.
report = dataset.evaluate_sync(work.system(), max_concurrency=work.CONCURRENCY, progress=False)
work.tell([case.assertions["EqualsExpected"].value for case in report.cases])
