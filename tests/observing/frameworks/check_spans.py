"""Real instrumentors, with the user's own tracer and exporter."""

import pydantic_ai
import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import Span, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.test import TestModel as OfflineModel

from bancada.models import trial_context
from bancada.observing.hooks import observing
from bancada.observing.steps import steps_of
from bancada.records.calls import Usage
from bancada.records.trials import Output, Turn
from tests.observing.frameworks import agents_ as stacks
from tests.observing.frameworks.provider import ANSWER


@pytest.fixture
def exported():
    return InMemorySpanExporter()


@pytest.fixture
def provider(exported):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exported))
    return provider


@pytest.fixture
def openinference(provider):
    LangChainInstrumentor().instrument(tracer_provider=provider)
    yield
    LangChainInstrumentor().uninstrument()


def observed(work):
    trial = trial_context.TrialContext(30)
    before = trial_context.current.set(trial)
    with observing():
        output = work()
    trial_context.current.reset(before)
    return trial, *steps_of([Turn(output=Output(output))], trial.calls, trial.spans)


class Manual(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("Refunds take five days.", metadata={"id": "kb-1"})]


def test_openinference_adds_the_retrieval_and_doubles_nothing(openinference, exported):
    def find_order(order: int) -> str:
        """Say where an order is."""
        Manual().invoke("refunds")
        return "shipped"

    trial, steps, shown = observed(lambda: stacks.langgraph_messages("Where is it?", [find_order]))
    assert [(step.kind, step.input, step.output) for step in steps] == [
        ("user", None, "Where is it?"),
        ("model", None, None),
        ("tool", {"order": 7}, "shipped"),
        ("retrieval", "refunds", [{"id": "kb-1", "text": "Refunds take five days."}]),
        ("model", None, ANSWER),
        ("reply", None, ANSWER),
    ]
    assert (shown, steps[2].seconds > 0, len(trial.calls)) == (True, True, 2)
    assert {"Manual", "find_order", "ChatOpenAI"} <= {span.name for span in exported.get_finished_spans()}
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    assert not hasattr(Span.end, "__wrapped__")


def test_an_answer_from_a_frameworks_cache_is_no_call(openinference):
    model = stacks.ChatOpenAI(model=stacks.GPT, cache=InMemoryCache())
    assert [len(observed(lambda: model.invoke("shipped").content)[0].calls) for _ in range(2)] == [1, 0]


def test_a_model_that_sends_no_request_is_read_from_its_spans(provider):
    agent = pydantic_ai.Agent(OfflineModel(), instructions=stacks.PROMPT, tools=[stacks.find_order])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    trial, steps, _ = observed(lambda: agent.run_sync("Where is it?").output)
    assert [step.kind for step in steps] == ["model", "tool", "model"]
    assert (steps[1].name, steps[1].input, steps[1].output) == ("find_order", {"order": 0}, "shipped")
    assert all(call.from_span and call.instructions == stacks.PROMPT for call in trial.calls)
    assert all(call.usage.input_tokens > 0 for call in trial.calls)


def test_spans_written_by_hand_give_a_call_a_fault_and_a_failed_tool(provider):
    span = provider.get_tracer("shop").start_as_current_span
    chat = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "m"}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "cancel_order"}

    def work():
        with pytest.raises(OSError, match="429"), span("chat", attributes=chat):
            raise OSError("Error code: 429")
        tokens = {"gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 2}
        with span("framework", attributes=chat), span("sdk", attributes=chat | tokens):
            pass
        with pytest.raises(KeyError), span("outer", attributes=tool), span("inner", attributes=tool):
            raise KeyError(7)
        with span("odd", attributes=chat | {"gen_ai.usage.input_tokens": "many"}), span("SELECT"):
            pass

    trial, steps, _ = observed(work)
    assert [(call.fault, call.usage) for call in trial.calls] == [("provider", Usage(0, 0)), (None, Usage(9, 2))]
    assert [(step.name, step.error) for step in steps[2:]] == [("cancel_order", "KeyError: 7")]


@pytest.mark.parametrize(("share", "shown"), [(1.0, True), (0.999999, False)])
def test_a_tracer_that_samples_does_not_prove_that_no_tool_ran(share, shown):
    tracer = TracerProvider(sampler=TraceIdRatioBased(share)).get_tracer("shop")
    assert observed(lambda: tracer.start_span("a", attributes={"openinference.span.kind": "AGENT"}).end())[2] == shown


@pytest.mark.parametrize(("name", "calls"), [("aws.bedrock", 0), ("gcp.gemini", 0), ("ollama", 0), ("in-house", 1)])
def test_a_librarys_span_with_no_request_is_a_call_only_where_requests_cannot_be_seen(provider, name, calls):
    def cached():
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": name, "gen_ai.request.model": "m"}
        with provider.get_tracer("opentelemetry.instrumentation.x").start_as_current_span(
            "chat", attributes=attributes
        ):
            return "ok"

    assert len(observed(cached)[0].calls) == calls
