"""One interface to every model, shared by `Prompt` and the judge."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from bancada.errors import InputError, Unscored
from bancada.models.attachments import Attachment, FileSupport
from bancada.models.request import Request, params_for
from bancada.records.calls import Call
from bancada.threads import in_thread


class Model:
    """`name` is what the user wrote, `provider/id`. A model can be used on one loop after another."""

    # The extra that installs its library.
    extra: str
    files: FileSupport
    # The environment variable that holds its key, and whether the user chose it.
    key_variable: str
    has_own_key = False

    def __init__(self, name: str, base_url: str | None, folder: Path | None) -> None:
        self.name = name
        self.id = name.partition("/")[2]
        self.base_url = base_url
        self.folder = folder

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    def check(self) -> None:
        """Raise `InputError` for what would stop every call, such as having no credentials. It calls nothing."""

    def check_file(self, path: Path) -> None:
        """Raise `InputError` if this model cannot be given the file."""
        self.files.check(path, self.name)

    def weights(self) -> str | None:
        """A hash of the model's files, where the user can change them under the same name."""
        return None

    async def complete(self, request: Request) -> Call:
        """Ask once, retrying provider faults, and note the call in the current trial.

        Raises `Crashed` for a bad request, `Unscored` for a fault that outlasted the retries, and `Halt`.
        """
        request = replace(request, params=params_for(self.name, request.params))
        if request.file is None:
            return await self.answer(request, None)
        try:
            loaded, file = await in_thread(lambda: self.files.load(request))
        except (OSError, InputError) as error:
            raise Unscored(f"Cannot read the case's file: {error}") from None
        return await self.answer(loaded, file)

    async def answer(self, request: Request, file: Attachment | None) -> Call:
        """`complete`, with this model's parameters chosen and the case's file read."""
        raise NotImplementedError

    async def aclose(self) -> None:
        """Release connections, on the loop that made the calls."""
