"""A shop's model behind every provider's API. It looks the order up, cancels it if asked to, and answers."""

import base64
import json
import struct
import zlib

from tests.loopback import Reply

ANSWER = "All done."
TOKENS = (100, 10)


def shop(request):
    sent = json.dumps(request.body)
    if "shipped" not in sent:
        return reply(request, tool=("find_order", {"order": 7}))
    if "Drop it" in sent and "refunded" not in sent:
        return reply(request, tool=("cancel_order", {"order": 7}))
    return reply(request, ANSWER)


def reply(request, text="", tool=None):
    if request.api == "responses" and tool:
        # The Agents SDK insists on a new id for each call.
        item = {"type": "function_call", "call_id": tool[0], "name": tool[0], "arguments": json.dumps(tool[1])}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return Reply(body={"id": "1", "status": "completed", "output": [item], "usage": usage})
    if request.api:
        return Reply(text, tool_calls=[tool] if tool else [], usage=TOKENS)
    dialects = {"enerateContent": _gemini, "/converse": _converse, "/api/chat": _ollama, "/v2/chat": _cohere}
    return next(write for path, write in dialects.items() if path in request.path)(request, text, tool)


def error(request, status):
    """Each provider's own error body."""
    if request.api:
        return Reply(status=status, headers={"retry-after-ms": 1})
    if "enerateContent" in request.path:
        name = {429: "RESOURCE_EXHAUSTED", 401: "UNAUTHENTICATED"}[status]
        return Reply(status=status, body={"error": {"code": status, "message": "No.", "status": name}})
    if "/converse" in request.path:
        name = {429: "ThrottlingException", 401: "UnrecognizedClientException"}[status]
        return Reply(status=status, body={"message": "No."}, headers={"x-amzn-errortype": name})
    return Reply(status=status, body={"error" if "/api/" in request.path else "message": "No."})


def server_sent(events):
    body = b"".join(b"data: %s\r\n\r\n" % json.dumps(event).encode() for event in events)
    return Reply(body=body, headers={"content-type": "text/event-stream"})


def aws_stream(events):
    frames = []
    for name, payload in events:
        kind = "exception" if name.endswith("Exception") else "event"
        headers = b"".join(
            struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
            for key, value in ((f":{kind}-type", name), (":content-type", "application/json"), (":message-type", kind))
        )
        data = json.dumps({"bytes": base64.b64encode(payload).decode()} if name == "chunk" else payload).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + data
        frames.append(frame + struct.pack(">I", zlib.crc32(frame)))
    return Reply(body=b"".join(frames), headers={"content-type": "application/vnd.amazon.eventstream"})


def _halves(text):
    return [text[:3], text[3:]]


def _gemini(request, text, tool):
    def chunk(parts, **end):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **end}]}

    parts = [{"functionCall": {"name": tool[0], "args": tool[1]}}] if tool else [{"text": t} for t in _halves(text)]
    usage = {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 6}}
    if "stream" not in request.path:
        return Reply(body=chunk(parts, finishReason="STOP") | usage)
    return server_sent([*(chunk([part]) for part in parts[:-1]), chunk(parts[-1:], finishReason="STOP") | usage])


def _converse(request, text, tool):
    stop = {"stopReason": "tool_use" if tool else "end_turn"}
    totals = {"usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}, "metrics": {"latencyMs": 1}}
    use = tool and {"toolUseId": f"use-{request.number}", "name": tool[0]}
    if "stream" not in request.path:
        block = {"toolUse": use | {"input": tool[1]}} if tool else {"text": text}
        return Reply(body={"output": {"message": {"role": "assistant", "content": [block]}}} | stop | totals)
    events = [("messageStart", {"role": "assistant"})]
    if tool:
        events.append(("contentBlockStart", {"contentBlockIndex": 0, "start": {"toolUse": use}}))
    for half in _halves(json.dumps(tool[1]) if tool else text):
        delta = {"toolUse": {"input": half}} if tool else {"text": half}
        events.append(("contentBlockDelta", {"contentBlockIndex": 0, "delta": delta}))
    return aws_stream([*events, ("messageStop", stop), ("metadata", totals)])


def _ollama(request, text, tool):
    calls = {"tool_calls": [{"function": {"name": tool[0], "arguments": tool[1]}}]} if tool else {}
    end = {"model": request.model, "done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    if not request.body.get("stream"):
        return Reply(body={"message": {"role": "assistant", "content": text, **calls}} | end)
    first, second = ({"role": "assistant", "content": half} for half in _halves(text))
    lines = [{"message": first | calls, "done": False}, {"message": second} | end]
    return Reply(body="".join(json.dumps(line) + "\n" for line in lines).encode())


def _cohere(request, text, tool):
    end = {
        "finish_reason": "TOOL_CALL" if tool else "COMPLETE",
        "usage": {"billed_units": {"input_tokens": 100.0, "output_tokens": 10.0}},
    }

    def call(arguments):
        return {
            "id": f"call-{request.number}",
            "type": "function",
            "function": {"name": tool[0], "arguments": arguments},
        }

    def event(kind, **message):
        return {"type": kind, "index": 0, "delta": {"message": message}}

    if not request.body.get("stream"):
        said = {"tool_calls": [call(json.dumps(tool[1]))]} if tool else {"content": [{"type": "text", "text": text}]}
        return Reply(body={"id": "1", "message": {"role": "assistant", **said}} | end)
    if tool:
        events = [event("tool-call-start", tool_calls=call(""))]
        events += [
            event("tool-call-delta", tool_calls={"function": {"arguments": h}}) for h in _halves(json.dumps(tool[1]))
        ]
    else:
        events = [event("content-delta", content={"text": half}) for half in _halves(text)]
    return server_sent([*events, {"type": "message-end", "delta": end}])
