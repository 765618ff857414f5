"""One agent with two tools, written as each library's documentation would have it. None of them knows of Bancada."""

import json
import os

import agents
import boto3
import cohere
import litellm
import ollama
import openai
import pydantic_ai
from botocore.config import Config
from google import genai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.loopback import KEY

PROMPT = "You help a shop's customers."
GPT = "gpt-4o-mini"
NOVA = "amazon.nova-lite-v1:0"


def find_order(order: int) -> str:
    """Say where an order is."""
    return "shipped"


def cancel_order(order: int) -> str:
    """Cancel an order."""
    return "refunded"


TOOLS = {tool.__name__: tool for tool in (find_order, cancel_order)}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
FUNCTIONS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]


def url():
    return os.environ["LOOPBACK_URL"]


def opening(text):
    return [{"role": "system", "content": PROMPT}, {"role": "user", "content": text}]


def result_of(call):
    output = TOOLS[call.function.name](**json.loads(call.function.arguments))
    return {"role": "tool", "tool_call_id": call.id, "content": output}


def langgraph_messages(text, tools=None):
    graph = create_agent(ChatOpenAI(model=GPT, max_retries=0), tools or list(TOOLS.values()), system_prompt=PROMPT)
    return graph.invoke({"messages": [{"role": "user", "content": text}]})["messages"]


def on_langgraph(text):
    return langgraph_messages(text)[-1].content


def pydantic_ai_agent(**options):
    model = OpenAIChatModel(GPT, provider=OpenAIProvider(openai_client=openai.AsyncOpenAI(max_retries=0)))
    return pydantic_ai.Agent(model, instructions=PROMPT, tools=list(TOOLS.values()), **options)


async def on_pydantic_ai(text):
    return (await pydantic_ai_agent().run(text)).output


async def agents_sdk_result(text):
    model = agents.OpenAIResponsesModel(GPT, openai.AsyncOpenAI(max_retries=0))
    tools = [agents.function_tool(tool) for tool in TOOLS.values()]
    return await agents.Runner.run(agents.Agent("shop", instructions=PROMPT, tools=tools, model=model), text)


async def on_agents_sdk(text):
    return (await agents_sdk_result(text)).final_output


async def on_litellm(text, stream=False, model=GPT):
    messages = opening(text)
    options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    address = f"{url()}/v1" if model == GPT else url()
    while True:
        reply = await litellm.acompletion(model, messages, tools=FUNCTIONS, api_base=address, max_retries=0, **options)
        if stream:
            reply = litellm.stream_chunk_builder([chunk async for chunk in reply])
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages += [message, *map(result_of, message.tool_calls)]


async def on_litellm_streamed(text):
    return await on_litellm(text, stream=True)


async def on_litellm_with_claude(text):
    return await on_litellm(text, model="anthropic/claude-haiku-4-5")


def google():
    return genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": url(), "retry_options": {"attempts": 1}})


def to_gemini(text):
    config = {"system_instruction": PROMPT, "tools": list(TOOLS.values())}
    return {"model": "gemini-2.5-flash", "contents": text, "config": config}


def on_genai(text):
    with google() as client:
        return client.models.generate_content(**to_gemini(text)).text


async def on_genai_async(text):
    async with google().aio as client:
        return (await client.models.generate_content(**to_gemini(text))).text


async def on_genai_async_streamed(text):
    async with google().aio as client:
        chunks = await client.models.generate_content_stream(**to_gemini(text))
        return "".join([chunk.text or "" async for chunk in chunks])


def bedrock():
    config = Config(retries={"total_max_attempts": 1})
    return boto3.Session().client("bedrock-runtime", endpoint_url=url(), config=config)


def on_boto3(text, stream=False):
    client = bedrock()
    messages = [{"role": "user", "content": [{"text": text}]}]
    tools = {"tools": [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in TOOLS]}
    while True:
        request = {"modelId": NOVA, "system": [{"text": PROMPT}], "messages": messages, "toolConfig": tools}
        if stream:
            block = streamed_block(client.converse_stream(**request)["stream"])
        else:
            [block] = client.converse(**request)["output"]["message"]["content"]
        if "text" in block:
            return block["text"]
        use = block["toolUse"]
        result = {"toolUseId": use["toolUseId"], "content": [{"text": TOOLS[use["name"]](**use["input"])}]}
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [{"toolResult": result}]}]


def streamed_block(events):
    use, text = None, ""
    for event in events:
        if start := event.get("contentBlockStart"):
            use = start["start"]["toolUse"]
        if piece := event.get("contentBlockDelta"):
            text += piece["delta"]["toolUse"]["input"] if use else piece["delta"]["text"]
    return {"toolUse": use | {"input": json.loads(text)}} if use else {"text": text}


def on_boto3_streamed(text):
    return on_boto3(text, stream=True)


def on_ollama(text):
    messages = opening(text)
    while True:
        pieces = [part.message for part in ollama.Client(url()).chat("llama3", messages, tools=FUNCTIONS, stream=True)]
        if not pieces[0].tool_calls:
            return "".join(piece.content for piece in pieces)
        asked = pieces[0].tool_calls[0].function
        result = {"role": "tool", "tool_name": asked.name, "content": TOOLS[asked.name](**asked.arguments)}
        messages += [pieces[0], result]


def cohere_client():
    return cohere.ClientV2(api_key=KEY, base_url=url())


def on_cohere(text):
    messages = opening(text)
    options = {"tools": FUNCTIONS, "request_options": {"max_retries": 0}}
    while True:
        message = cohere_client().chat(model="command-r-08-2024", messages=messages, **options).message
        if not message.tool_calls:
            return message.content[0].text
        messages += [{"role": "assistant", "tool_calls": message.tool_calls}, *map(result_of, message.tool_calls)]


AGENTS = {name.removeprefix("on_"): agent for name, agent in globals().copy().items() if name.startswith("on_")}
