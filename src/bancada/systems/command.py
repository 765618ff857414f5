"""A system that is a program, in any language."""

from __future__ import annotations

import copy
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bancada.errors import Crashed, Halt, InputError, Unscored
from bancada.files import display_path, project_root, relative_path
from bancada.models import trial_context
from bancada.privacy.secrets import HIDDEN, redact, without_keys
from bancada.records.cases import Case
from bancada.systems import programs
from bancada.systems.base import System
from bancada.systems.environment import SESSION, expand, hide, values_in
from bancada.threads import in_thread
from bancada.values import as_text

if TYPE_CHECKING:
    import asyncio

    from bancada.systems.process import ProcessResult

SCRIPT_SUFFIXES = {
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".bash", ".ps1", ".bat", ".cmd", ".rb", ".php", ".pl"),
    *(".lua", ".r", ".jl", ".go", ".java", ".jar", ".kts", ".exs", ".awk", ".sed", ".jq", ".tcl", ".swift", ".dart"),
}
_INSTALLED = re.compile(r"\.?venv.*|node_modules|site-packages")
_FILE = re.compile(r"\{\{\s*file\s*\}\}|(?<!\$)\$\{BANCADA_FILE\}")
_SECRET_NAME = r"(?i:api[_-]?key|token|secret|password|senha)"
# What stands before a secret that was typed in, and the secret: in an option, a variable, a header or curl's login.
_SECRETS = (
    rf"(--[\w-]*{_SECRET_NAME}[= ]|{_SECRET_NAME}=)(?!'?\$\{{)(?:'[^']*'|\S+)",
    rf"""((?:{_SECRET_NAME}|(?i:authorization|cookie)): )(?![^'"]*\$\{{)[^'"]+""",
    r"(\bcurl\b.*? (?:-u|--user) )(?!\S*\$\{)\S+",
)
_SHELL_SYNTAX = {"|", "||", "&&", ">", ">>", "<", "2>", "2>&1"}


class Command(System):
    """A program that is run once per trial, without a shell, in the eval's folder.

    It gets the input on stdin, as JSON unless it is text. What it writes to stdout is the output.

    Args:
        argv: The program and its arguments, as a list or as one line. In them, `{{ file }}` is the case's file,
            `{{ session }}` is an id that no other trial has, and `${NAME}` comes from the environment.
    """

    is_async = True

    def __init__(self, argv: Sequence[Any] | str | Path) -> None:
        if isinstance(argv, str):
            try:
                argv = programs.split(argv)
            except ValueError as error:
                raise InputError(f"Command: {error}. Give the program and its arguments as a list.") from None
            if used := _SHELL_SYNTAX.intersection(argv):
                raise InputError(f'Command runs no shell, so "{min(used)}" has no meaning. Use ["sh", "-c", "..."].')
        elif isinstance(argv, Path):
            argv = [argv]
        if not isinstance(argv, Sequence) or not argv or any(isinstance(word, dict | list | None) for word in argv):
            raise InputError('Command takes a program and its arguments as text, such as ["node", "classify.js"].')
        self.argv = [as_text(word) for word in argv]
        if any(re.search(r"\{\{\s*input\s*\}\}", word) for word in self.argv):
            raise InputError("Command gives the input on stdin, not in an argument, where it could pass for an option.")
        self._folder = Path()
        self._scripts: list[Path] = []
        self._running: set[asyncio.Task[Any]] = set()

    def __repr__(self) -> str:
        return f"Command({self.parts()['command']!r})"

    def bound(self, folder: Path) -> Self:
        ready = copy.copy(self)
        ready._folder = folder.resolve()
        ready._running = set()
        root = project_root(folder)
        paths = (os.path.realpath(folder / word) for word in self.argv if "\0" not in word)
        ready._scripts = [Path(path) for path in dict.fromkeys(paths) if _is_script(path, root)]
        ready.opaque = not ready._scripts
        return ready

    def check(self, cases: Sequence[Case]) -> None:
        words = self._words(Path("file"))
        program = programs.find(words[0], self._folder)
        if program is None:
            raise InputError(f'Command cannot run "{self.argv[0]}". {self._remedy(words[0])}.')
        programs.check_arguments(program, words[1:])
        if any(map(_FILE.search, self.argv)):
            for case in cases:
                if case.file is None:
                    raise InputError(f"Command takes {{{{ file }}}}, and case {case.id} has no file.")
                programs.check_arguments(program, [str(case.file.absolute())])

    def _remedy(self, program: str) -> str:
        if os.path.isfile(self._folder / program):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            if programs.WINDOWS:
                return "Name its interpreter first"
            return f'Name its interpreter first, or make it executable and write "./{program.removeprefix("./")}"'
        if " " in program:
            return "Give each argument as an item of its own"
        return f"It is not on PATH or in {display_path(self._folder)}"

    def parts(self) -> dict[str, str]:
        # Where the interpreter or the project is installed differs from machine to machine.
        words = [self._portable(word, first=index == 0) for index, word in enumerate(self.argv)]
        line = shlex.join(map(without_keys, words))
        for pattern in _SECRETS:
            line = re.sub(pattern, rf"\1{HIDDEN}", line)
        return {"command": line}

    def _portable(self, word: str, *, first: bool) -> str:
        path = Path(word)
        if path.is_absolute() and path in self._scripts:
            return relative_path(path, self._folder)
        return path.name if first and path.is_absolute() else word

    def files(self) -> list[Path]:
        return self._scripts

    def _words(self, file: Path | None) -> list[str]:
        environment = {**os.environ, "BANCADA_FILE": str(file or "")}
        words = [SESSION.sub(trial_context.session(), _FILE.sub("${BANCADA_FILE}", word)) for word in self.argv]
        return [expand(word, "Command", environment) for word in words]

    async def acall(self, case: Case) -> Any:
        file = case.file.absolute() if case.file else None
        try:
            only_file = file is not None and case.input in (None, case.file)
            given = await in_thread(file.read_bytes) if file and only_file else as_text(case.input).encode()
        except OSError as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        ended = await self._run(self._words(file), given, file)
        return ended.stdout.decode("utf-8-sig", "replace").removesuffix("\n").removesuffix("\r")

    async def _run(self, words: list[str], given: bytes, file: Path | None) -> ProcessResult:
        """Run the program with `given` on its stdin. It raises `Crashed` unless the program succeeds."""
        import asyncio

        from bancada.systems.process import run

        # Python would otherwise read and write pipes in the machine's own encoding.
        environment = {"PYTHONIOENCODING": "utf-8", **os.environ, "BANCADA_SESSION": trial_context.session()}
        if file:
            environment["BANCADA_FILE"] = str(file)
        if programs.WINDOWS:
            # Windows itself would look only for an .exe, and not in the eval's folder.
            words[0] = programs.find(words[0], self._folder) or words[0]
        running = asyncio.create_task(run(words, given, self._folder, environment))
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        try:
            ended = await running
        except BlockingIOError as error:
            raise Unscored(f'Command cannot start "{self.argv[0]}" ({error.strerror}).') from None
        except OSError as error:
            raise Halt(f'Command cannot start "{self.argv[0]}" ({error.strerror}).') from None
        if ended.problem:
            raise self._crash(ended.problem, ended.stderr)
        return ended

    def _crash(self, problem: str, stderr: bytes) -> Crashed:
        said = redact(hide(stderr.decode("utf-8", "replace"), values_in(self.argv))).strip()[-2000:]
        return Crashed(f"{Path(self.argv[0]).name} {problem}" + (f": {said}" if said else "."))

    async def aclose(self) -> None:
        import asyncio

        mine = [task for task in list(self._running) if task.get_loop() is asyncio.get_running_loop()]
        for task in mine:
            task.cancel()
        await asyncio.gather(*mine, return_exceptions=True)


def _is_script(name: str, root: Path) -> bool:
    """Whether it is the project's own program. A data or log file among the arguments is not."""
    path = Path(name)
    if not path.is_relative_to(root) or not os.path.isfile(path):  # noqa: PTH113
        return False
    if any(map(_INSTALLED.fullmatch, path.relative_to(root).parts[:-1])):
        return False
    return path.suffix.lower() in SCRIPT_SUFFIXES or (path.suffix in ("", ".exe") and os.access(path, os.X_OK))
