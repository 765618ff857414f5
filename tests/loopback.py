"""A scripted model server on 127.0.0.1 that speaks Anthropic Messages, OpenAI Chat and Responses, streamed or not.

    with Loopback(lambda request: "fatura" if "boleto" in request.user else Reply(status=529)) as server:
        project.bancada("run", env=server.env)      # or, in this process: server.use(monkeypatch)
        assert server.requests[0].model == "claude-haiku-4-5"

The script is a function from `Request` to text or a `Reply`, one such answer for every request, or a list of answers
whose last one repeats. It can be replaced at any time through `server.script`.
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

KEY = "loopback-dummy-key"

ROUTES = {"/messages": "anthropic", "/chat/completions": "chat", "/responses": "responses", "/invoke": "anthropic"}
STOPS = {
    "anthropic": {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal", "tool": "tool_use"},
    "chat": {"complete": "stop", "cut_off": "length", "refused": "content_filter", "tool": "tool_calls"},
    "responses": {"complete": "completed", "cut_off": "incomplete", "refused": "incomplete", "tool": "completed"},
}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and "text" in part)
    return content or ""


@dataclass
class Request:
    api: str | None  # "anthropic", "chat" or "responses"; None on any other path
    path: str
    headers: dict  # with lower-case names
    body: Any  # the bytes, if they are not JSON
    number: int  # from 0, in order of arrival

    @property
    def model(self):
        return self.body.get("model")

    @property
    def _turns(self):
        turns = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": turns}] if isinstance(turns, str) else turns

    @property
    def messages(self):
        """The turns as they were sent, without the system prompt."""
        return [turn for turn in self._turns if turn.get("role") not in ("system", "developer")]

    @property
    def system(self):
        texts = [self.body.get("system"), self.body.get("instructions")]
        texts += [turn["content"] for turn in self._turns if turn.get("role") in ("system", "developer")]
        return "\n".join(text_of(text) for text in texts if text)

    @property
    def user(self):
        """The text of the last user turn."""
        return next((text_of(turn["content"]) for turn in reversed(self.messages) if turn.get("role") == "user"), "")

    @property
    def text(self):
        """The system prompt and every turn."""
        return "\n".join([self.system, *(text_of(turn.get("content")) for turn in self.messages)])


@dataclass
class Reply:
    text: str | None = ""  # with an error status, the error's message
    status: int = 200
    headers: dict = field(default_factory=dict)
    stop: str | None = None  # "complete", "cut_off", "refused", "tool", or the API's own word
    tool_calls: list = field(default_factory=list)  # (name, arguments) pairs
    thinking: str | None = None
    usage: tuple | None = (12, 3)  # input and output tokens
    cached: int = 0  # input tokens read from the cache, on top of `usage`
    model: str | None = None
    error: dict = field(default_factory=dict)  # more fields for the error object, such as its "code"
    body: Any = None  # sent in place of the API's own shape: bytes as they are, anything else as JSON
    delay: float = 0
    drop: bool | str = False  # True closes the connection with no reply; "midway" does so after half of it
    stream_error: bool = False  # a stream that answers 200 and then sends an error event


class Loopback:
    def __init__(self, script="ok"):
        self.script = script
        self.requests = []
        # The parameters that Ollama's /api/show gives. That request is not scripted, nor kept in `requests`.
        self.modelfile = ""
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self._server.connections = set()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OLLAMA_HOST": self.url,
        }
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def use(self, monkeypatch):
        """Point this process's SDK clients here."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def answer(self, path, headers, body):
        api = next((api for end, api in ROUTES.items() if path.partition("?")[0].endswith(end)), None)
        if path == "/api/show":
            return None, Reply(body={"parameters": self.modelfile})
        with self._lock:
            request = Request(api, path, headers, body, len(self.requests))
            self.requests.append(request)
        reply = self.script(request) if callable(self.script) else self.script
        if isinstance(reply, list):
            reply = reply[min(request.number, len(reply) - 1)]
        return request, reply if isinstance(reply, Reply) else Reply(reply)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply = self.server.loopback.answer(self.path, headers, _decode(raw))
        if self.server.loopback.closing.wait(reply.delay) or reply.drop is True:
            self.close_connection = True
            return
        kind, pieces = _render(request, reply)
        self.send_response(reply.status)
        for name, value in {"content-type": kind, **reply.headers}.items():
            self.send_header(name, str(value))
        if kind == "text/event-stream":
            self.send_header("transfer-encoding", "chunked")
            pieces = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""]]
        else:
            self.send_header("content-length", str(len(pieces[0])))
            pieces = [pieces[0][: len(pieces[0]) // 2], pieces[0][len(pieces[0]) // 2 :]] if reply.drop else pieces
        self.end_headers()
        if reply.drop:
            self.close_connection = True
            pieces = pieces[: len(pieces) // 2]
        for piece in pieces:
            self.wfile.write(piece)

    do_GET = do_POST


def _decode(raw):
    try:
        return json.loads(raw or "{}")
    except ValueError:
        return raw


def _encode(data):
    return json.dumps(data, ensure_ascii=False).encode()


def _render(request, reply):
    if reply.body is not None:
        return "application/json", [reply.body if isinstance(reply.body, bytes) else _encode(reply.body)]
    if reply.status >= 300 or request.api is None:
        kind = ERROR_TYPES.get(reply.status, "api_error")
        error = {"type": kind, "message": reply.text or kind.replace("_", " "), **reply.error}
        return "application/json", [_encode({"type": "error", "error": error})]
    stop = reply.stop or ("tool" if reply.tool_calls else "complete")
    whole, events = {"anthropic": _anthropic, "chat": _chat, "responses": _responses}[request.api](
        request, reply, STOPS[request.api].get(stop, stop)
    )
    if not request.body.get("stream"):
        return "application/json", [_encode(whole)]
    if reply.stream_error:
        error = {"type": "overloaded_error", "message": "Overloaded", **reply.error}
        last = {"type": "error", **({"code": "server_error", "message": "Overloaded"} | reply.error)}
        events = [*events[:2], last if request.api == "responses" else {"type": "error", "error": error}]
    if request.api == "chat":
        return "text/event-stream", [*(b"data: %s\n\n" % _encode(event) for event in events), b"data: [DONE]\n\n"]
    return "text/event-stream", [b"event: %s\ndata: %s\n\n" % (e["type"].encode(), _encode(e)) for e in events]


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _arguments(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _anthropic(request, reply, stop):
    blocks = [{"type": "thinking", "thinking": reply.thinking, "signature": "s"}] if reply.thinking else []
    blocks += [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": arguments}
        for index, (name, arguments) in enumerate(reply.tool_calls)
    ]
    read, written = reply.usage or (0, 0)
    usage = {"input_tokens": read, "output_tokens": written, "cache_read_input_tokens": reply.cached}
    whole = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": reply.model or request.model,
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": usage if reply.usage else None,
    }
    start = {**whole, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "tool_use":
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(_arguments(block["input"]))]
        else:
            key = block["type"]
            empty = {**block, key: ""}
            deltas = [{"type": f"{key}_delta", key: half} for half in _halves(block[key])]
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"stop_reason": stop, "stop_sequence": None}
    events.append({"type": "message_delta", "delta": end, "usage": {"output_tokens": written}})
    return whole, [*events, {"type": "message_stop"}]


def _chat(request, reply, stop):
    calls = [
        {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": _arguments(arguments)}}
        for index, (name, arguments) in enumerate(reply.tool_calls)
    ]
    message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": calls} if calls else {})
    head = {"id": "chatcmpl-1", "created": 1, "model": reply.model or request.model}
    usage = reply.usage and {
        "prompt_tokens": reply.usage[0] + reply.cached,
        "completion_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage) + reply.cached,
        "prompt_tokens_details": {"cached_tokens": reply.cached},
    }
    choice = {"index": 0, "message": message, "finish_reason": stop}
    whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(reply.text or ""))]
    for index, call in enumerate(calls):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for half in _halves(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    head["object"] = "chat.completion.chunk"
    events = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]})
    if (request.body.get("stream_options") or {}).get("include_usage"):
        events.append({**head, "choices": [], "usage": usage})
    return whole, events


def _responses(request, reply, stop):
    items = [{"type": "reasoning", "id": "rs_1", "summary": []}] if reply.thinking else []
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.text:
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    items += [
        {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": name, "arguments": _arguments(given)}
        for n, (name, given) in enumerate(reply.tool_calls)
    ]
    reason = "content_filter" if reply.stop == "refused" else "max_output_tokens"
    usage = reply.usage and {
        "input_tokens": reply.usage[0] + reply.cached,
        "output_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage) + reply.cached,
        "input_tokens_details": {"cached_tokens": reply.cached},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": reply.model or request.model,
        "status": stop,
        "error": {"code": "server_error", "message": "The model failed.", **reply.error} if stop == "failed" else None,
        "incomplete_details": {"reason": reason} if stop == "incomplete" else None,
        "output": items,
        "usage": usage,
    }
    events = [{"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(items):
        empty = {**item, "content": []} if item["type"] == "message" else item
        events.append({"type": "response.output_item.added", "output_index": index, "item": empty})
        if item["type"] == "message":
            place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
            events.append({"type": "response.content_part.added", **place, "part": {**part, "text": ""}})
            events += [
                {"type": "response.output_text.delta", **place, "delta": half, "logprobs": []}
                for half in _halves(reply.text)
            ]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{stop}", "response": whole})
    return whole, [{**event, "sequence_number": number} for number, event in enumerate(events)]
