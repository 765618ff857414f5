import inspect_ai
import work
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import CORRECT, match
from inspect_ai.solver import solver

system = work.system()


@solver
def call_the_system():
    async def solve(state, generate):
        answer = await system(state.input_text) if work.CALLS_A_MODEL else system(state.input_text)
        state.output = ModelOutput.from_content("system", answer)
        return state

    return solve


samples = [Sample(input=row["input"], target=row["expected"]) for row in work.rows()]
task = inspect_ai.Task(dataset=samples, solver=call_the_system(), scorer=match(location="exact"))
[log] = inspect_ai.eval(task, model=None, max_samples=work.CONCURRENCY, display="none")
work.tell([sample.scores["match"].value == CORRECT for sample in log.samples if not sample.error])
