import asyncio
import json
from pathlib import Path

from bancada.models.opening import open_model
from bancada.models.request import Request

ANTHROPIC, CHAT, RESPONSES = "anthropic/claude-haiku-4-5", "openai/gpt-4o-mini", "openai-responses/gpt-4o-mini"
TURNS = [{"role": "user", "content": "Olá"}]
REPLIES = Path(__file__).parent.parent / "fixtures" / "replies"


def ask(model, **request):
    model = open_model(model) if isinstance(model, str) else model

    async def run():
        try:
            return await model.complete(Request(**{"messages": TURNS, **request}))
        finally:
            await model.aclose()

    return asyncio.run(run())


def rows_of(name):
    return [json.loads(line) for line in (REPLIES / name).read_text(encoding="utf-8").splitlines()]
