"""The work that every tool is given: the same cases, function and model call."""

import json
import os

MODEL = "claude-haiku-4-5"
INSTRUCTIONS = "Classifique a mensagem do cliente em uma palavra: fatura, pedido ou outro."
MAX_TOKENS = 20
CALLS_A_MODEL = "ANTHROPIC_BASE_URL" in os.environ
CONCURRENCY = 64 if CALLS_A_MODEL else 8


def rows():
    with open("cases.jsonl", encoding="utf-8") as lines:  # noqa: PTH123
        return [json.loads(line) for line in lines]


def classify(text):
    return "fatura" if "boleto" in text else "pedido"


def system():
    """For the peers: the function, or one model call through the SDK's fastest client."""
    if not CALLS_A_MODEL:
        return classify
    import anthropic

    client = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient())

    async def ask(text):
        messages = [{"role": "user", "content": text}]
        reply = await client.messages.create(model=MODEL, max_tokens=MAX_TOKENS, system=INSTRUCTIONS, messages=messages)
        return reply.content[0].text

    return ask


def tell(passes):
    """The last line of output, by which the benchmark checks that every case was graded."""
    print(f"\ngraded {len(passes)} passed {sum(passes)}")
