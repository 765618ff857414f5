"""The connection to Ray. A process makes one, when it is first needed."""

from __future__ import annotations

import contextlib
import importlib.util
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from bancada.errors import InputError
from bancada.privacy.secrets import redact, safe_url

LOCAL = "local"
PROBE_SECONDS = 3
TRIED_WITH = "2.61.*"
_FORMS = "Give the head node's HOST:PORT (the port is usually 6379), ray://HOST:10001, auto or local."
# How every HTTP/2 client opens. Ray's servers answer it with a frame of settings.
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_SETTINGS = b"\x04"


def check_address(address: str) -> None:
    """Refuse at once what Ray itself would keep trying for minutes."""
    if importlib.util.find_spec("ray") is None:
        raise InputError("--ray needs Ray, which is not installed. Install Bancada's ray extra, or: pip install ray")
    if address in (LOCAL, "auto"):
        return
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port or (10001 if url.scheme == "ray" else None)
    except ValueError:
        host = port = None
    if not host or not port or url.scheme not in ("", "ray") or url.username or url.path or url.query:
        raise InputError(f'--ray: "{safe_url(address)}" is not a cluster\'s address. {_FORMS}')
    try:
        with socket.create_connection((host, port), PROBE_SECONDS) as probe:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            probe.sendall(_PREFACE)
            is_ray = probe.recv(9)[3:4] == _SETTINGS
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"--ray: no cluster answers at {address} ({reason}). {_FORMS}") from None
    if not is_ray:
        raise InputError(f"--ray: what answers at {address} is not a Ray cluster; it may be the dashboard. {_FORMS}")


def connect(address: str) -> Any:
    """The `ray` module, connected. Ray disconnects, and ends a local cluster, when the process exits."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would upload the working directory by itself, .env files and all.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    if address == LOCAL:
        # In spite of its name it holds everywhere: Ray then listens on loopback and looks up no outside address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # At Ray's usual low priority, trials would time out whenever the machine has other work.
        os.environ.setdefault("RAY_worker_niceness", "0")
    imported = "ray" in sys.modules
    import ray

    if ray.is_initialized():
        return ray
    try:
        if imported:
            # The eval imported it, before those variables were set.
            constants = importlib.import_module("ray._private.ray_constants")
            constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False  # type: ignore[attr-defined]
            if address == LOCAL:
                constants.ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]
        with _own_sigterm():
            if address == LOCAL:
                with _no_api_server():
                    ray.init(address, logging_level=logging.ERROR, include_dashboard=False)
            else:
                ray.init(address, logging_level=logging.ERROR)
    except Exception as error:
        what = "start a local cluster" if address == LOCAL else f"join the cluster at {address}"
        raise InputError(redact(f"--ray: cannot {what}: {str(error).strip()[:1000]}")) from None
    return ray


@contextlib.contextmanager
def _own_sigterm() -> Iterator[None]:
    """Ray's handler would exit without saying how to resume."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextlib.contextmanager
def _no_api_server() -> Iterator[None]:
    """With the dashboard and usage statistics both off, that process still asks cloud metadata servers where it is."""
    try:
        node = importlib.import_module("ray._private.node").Node
        start = node.start_api_server
    except (ImportError, AttributeError):
        raise RuntimeError(
            f"this release of Ray starts it in a way that Bancada does not know. Install ray=={TRIED_WITH}, or start "
            "a cluster yourself and give --ray its address."
        ) from None
    node.start_api_server = lambda *_, **__: None
    try:
        yield
    finally:
        node.start_api_server = start
