"""Bancada: run a system on labelled cases and get a verdict you can trust, per category."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bancada.api import Eval
    from bancada.cases.source import CaseFile
    from bancada.errors import BancadaError
    from bancada.models.trial_context import aside
    from bancada.records.cases import Case
    from bancada.records.gate import Gate
    from bancada.records.grades import Grade
    from bancada.records.steps import Step
    from bancada.records.trials import Output
    from bancada.systems.command import Command
    from bancada.systems.conversation import Conversation
    from bancada.systems.http import Http
    from bancada.systems.prompt import Prompt
    from bancada.systems.recorded import Recorded
    from bancada.systems.simulated_user import SimulatedUser

__all__ = [
    "BancadaError",
    "Case",
    "CaseFile",
    "Command",
    "Conversation",
    "Eval",
    "Gate",
    "Grade",
    "Http",
    "Output",
    "Prompt",
    "Recorded",
    "SimulatedUser",
    "Step",
    "aside",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a name on first use: pytest imports this package, for its plugin, in every project that has it."""
        match name:
            case "BancadaError":
                from bancada.errors import BancadaError as found
            case "Case":
                from bancada.records.cases import Case as found
            case "CaseFile":
                from bancada.cases.source import CaseFile as found
            case "Command":
                from bancada.systems.command import Command as found
            case "Eval":
                from bancada.api import Eval as found
            case "Gate":
                from bancada.records.gate import Gate as found
            case "Grade":
                from bancada.records.grades import Grade as found
            case "Http":
                from bancada.systems.http import Http as found
            case "Output":
                from bancada.records.trials import Output as found
            case "Prompt":
                from bancada.systems.prompt import Prompt as found
            case "Recorded":
                from bancada.systems.recorded import Recorded as found
            case "Conversation":
                from bancada.systems.conversation import Conversation as found
            case "SimulatedUser":
                from bancada.systems.simulated_user import SimulatedUser as found
            case "Step":
                from bancada.records.steps import Step as found
            case "aside":
                from bancada.models.trial_context import aside as found
            case _:
                raise AttributeError(f"module 'bancada' has no attribute {name!r}")
        return found

    def __dir__() -> list[str]:
        return __all__
