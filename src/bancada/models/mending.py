"""Whether a trial's failed calls were made good by later ones, as after an SDK's retry or on a fallback model."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from msgspec import structs

from bancada.records.calls import Call

WAITED_SECONDS = 0.1


def unmended_fault(calls: Sequence[Call]) -> Call | None:
    """The call whose provider or network fault no later call mended. One that will repeat comes first."""
    if all(map(succeeded, calls)):
        return None
    from bancada.models.chat_view import last_message

    unmended = []
    answered: dict[Hashable, list[Call]] = {}
    for call in reversed(calls):
        if succeeded(call):
            answered.setdefault(last_message(call), []).append(call)
        elif call.fault in ("provider", "fatal") and not _is_repeated(call, answered):
            unmended.append(call)
    # Of requests that race each other, the system cancels the slower, which may be the later one.
    unmended = [call for call in unmended if not (_was_cancelled(call) and _is_repeated(call, answered))]
    waiting = [call for call in calls if call.error is None and not succeeded(call)]
    if not unmended and waiting and (none_succeeded(calls) or _was_waited_for(calls[-1])):
        # The system gave up waiting, and left the request to a thread.
        return structs.replace(waiting[-1], error="It had no reply when the system answered.", fault="provider")
    return min(unmended, key=lambda call: call.fault != "fatal", default=None)


def succeeded(call: Call) -> bool:
    """It was answered. A call is noted when it is sent, so one with no error may still be waiting."""
    if call.error is not None:
        return False
    if call.from_span or not call.generates:
        return True
    return call.stop is not None or call.text is not None or bool(call.tool_calls) or bool(call.usage.output_tokens)


def none_succeeded(calls: Sequence[Call]) -> bool:
    """Whether there are calls and none was answered. An embedding does not make up for a reply that never came."""
    counted = [call for call in calls if call.generates] or calls
    return bool(counted) and not any(map(succeeded, counted))


def _was_waited_for(last: Call) -> bool:
    """A call that is left to the background is sent just before the system answers."""
    return last.error is None and not succeeded(last) and (last.seconds or 0) >= WAITED_SECONDS


def _was_cancelled(call: Call) -> bool:
    return (call.error or "").startswith("CancelledError")


def _is_repeated(call: Call, answered: dict[Hashable, list[Call]]) -> bool:
    """The same model under other instructions is another stage of the system, though it reads the same message."""
    from bancada.models.chat_view import last_message

    others = answered.get(last_message(call), ())
    return any(other.model != call.model or other.instructions == call.instructions for other in others)
