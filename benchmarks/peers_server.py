"""A model server on loopback that is light enough not to be what is measured."""

import asyncio
import json
import threading
import time


class ModelServer:
    """Answers Anthropic Messages after `latency` seconds. With a `rate`, a token bucket turns away the excess."""

    def __init__(self, latency, rate=None):
        self.latency, self.rate = latency, rate
        self.served = self.refused = 0
        self.first_request = self.last_reply = None
        self._tokens, self._filled = rate, time.perf_counter()
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        starting = self._loop.create_server(lambda: _Connection(self), "127.0.0.1", 0, backlog=1024)
        self._server = self._loop.run_until_complete(starting)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.close()

    def receive(self, transport, body):
        now = time.perf_counter()
        self.first_request = self.first_request or now
        if self.rate:
            self._tokens, self._filled = min(self.rate, self._tokens + (now - self._filled) * self.rate), now
            if self._tokens < 1:
                self.refused += 1
                error = {"type": "error", "error": {"type": "rate_limit_error", "message": "Too many requests."}}
                return _send(transport, "429 Too Many Requests\r\nretry-after: 1", error)
            self._tokens -= 1
        self._loop.call_later(self.latency, self._answer, transport, body)

    def _answer(self, transport, body):
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "claude-haiku-4-5",
            "content": [{"type": "text", "text": "fatura" if b"boleto" in body else "pedido"}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 40, "output_tokens": 3},
        }
        _send(transport, "200 OK", message)
        self.served += 1
        self.last_reply = time.perf_counter()


def _send(transport, status, data):
    body = json.dumps(data)
    head = f"HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
    transport.write(f"{head}\r\n\r\n{body}".encode())


class _Connection(asyncio.Protocol):
    def __init__(self, server):
        self.server, self.received = server, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        head, blank, body = self.received.partition(b"\r\n\r\n")
        if blank and len(body) >= int(head.lower().partition(b"content-length:")[2].split()[0]):
            self.received = b""
            self.server.receive(self.transport, body)
