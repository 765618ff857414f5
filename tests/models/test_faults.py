import asyncio
import urllib.request

import aiohttp
import httpx2
import pytest
import requests

from bancada.models.faults import classify_exception, retry_after
from tests.loopback import Loopback, Reply


def with_aiohttp(url, timeout):
    async def run():
        async with aiohttp.ClientSession(raise_for_status=True, timeout=aiohttp.ClientTimeout(timeout)) as session:
            await (await session.post(url)).read()

    asyncio.run(run())


LIBRARIES = {
    "aiohttp": with_aiohttp,
    "httpx": lambda url, timeout: httpx2.post(url, timeout=timeout, verify=False).raise_for_status(),
    "requests": lambda url, timeout: requests.post(url, timeout=timeout).raise_for_status(),
    "urllib": lambda url, timeout: urllib.request.urlopen(url, b"", timeout).read(),
}


def classified(library, url, timeout=30):
    try:
        LIBRARIES[library](url, timeout)
    except Exception as error:
        return classify_exception(error)
    return "nothing was raised"


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("path", "reply", "kind"),
    [
        ("/v1/messages", Reply(status=500), "provider"),
        ("/v1/messages", Reply(status=400), None),
        ("/v1/chat/completions", Reply(status=403), "fatal"),
        ("/orders", Reply(status=500), None),
        ("/orders", Reply(status=404), None),
        ("/orders", Reply(status=503), "provider"),
        ("/orders", Reply(status=401), "fatal"),
        ("/orders", Reply(drop=True), "provider"),
        ("/orders", Reply(body=b"0123456789", drop="midway"), "provider"),
        ("/orders", Reply(delay=60), "provider"),
    ],
)
def test_each_http_librarys_errors_mean_the_same(server, library, path, reply, kind):
    server.script = reply
    assert classified(library, server.url + path, 0.05 if reply.delay else 30) == kind


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_refused_connection_is_the_networks_fault_and_a_bad_url_is_the_functions(library):
    with Loopback() as gone:
        pass
    assert classified(library, gone.url) == "provider"
    assert classified(library, gone.url.replace("http", "htp")) is None


def caused(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KeyError("valor"), None),
        (FileNotFoundError(), None),
        (BrokenPipeError(), None),
        (type("APIConnectionError", (Exception,), {})(), None),
        (caused(RuntimeError("no answer"), caused(ValueError(), ConnectionResetError())), "provider"),
        (ExceptionGroup("tasks", [TimeoutError(), ConnectionError()]), "provider"),
        (ExceptionGroup("tasks", [TimeoutError(), KeyError()]), None),
    ],
)
def test_only_the_networks_faults_excuse_a_function(error, kind):
    assert classify_exception(error) == kind


def test_an_exception_that_causes_itself_is_a_crash():
    error = ValueError()
    assert classify_exception(caused(error, error)) is None


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("2.5", 2.5), ("-1", 0), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("nan", None), ("soon", None), ("", None)],
)
def test_retry_after_is_read_or_ignored(value, seconds):
    assert retry_after({"retry-after": value}) == seconds
