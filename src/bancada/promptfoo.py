"""What an eval from `bancada init --from` uses to keep reading promptfoo's prompt files and calling its scripts."""

from bancada.config.promptfoo.prompts import prompt_file
from bancada.config.promptfoo.python_assertion import python_assertion
from bancada.config.promptfoo.script_systems import PythonProvider, Script

__all__ = ["PythonProvider", "Script", "prompt_file", "python_assertion"]
