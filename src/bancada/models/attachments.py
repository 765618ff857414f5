"""A case's file, as a model can take it: attached if it is a PDF or an image, else as text."""

from __future__ import annotations

import binascii
import importlib.util
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bancada.cases.text import text_of
from bancada.errors import InputError
from bancada.files import display_path
from bancada.models.request import Request

PDF = "application/pdf"
MEDIA_TYPES = {
    ".pdf": PDF,
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
TEXT_SUFFIXES = (".txt", ".md", ".xml", ".json", ".csv", ".tsv", ".html", ".eml", ".yaml", ".yml", ".sql")


class Attachment(Struct, frozen=True):
    """A PDF or an image, ready to send."""

    media_type: str
    base64: str

    @property
    def is_pdf(self) -> bool:
        return self.media_type == PDF

    @property
    def name(self) -> str:
        # A file's own name often gives the label away, as in "desconto-07.pdf".
        return "document.pdf"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class FileSupport(Struct, frozen=True):
    """What a model takes besides text, and the most megabytes of base64 that its API allows in a request."""

    pdfs: bool
    images: bool
    megabytes: int
    # The limit for one image, where it is lower.
    image_megabytes: int | None = None

    def check(self, path: Path, model: str) -> None:
        """Raise `InputError` if the model cannot be given this file."""
        media_type = MEDIA_TYPES.get(path.suffix.lower())
        if media_type is None and path.suffix.lower() not in TEXT_SUFFIXES:
            raise InputError(
                f"{display_path(path)}: a Prompt cannot send this kind of file. It takes "
                f"{', '.join([*MEDIA_TYPES, *TEXT_SUFFIXES])}. Convert it, or evaluate a function that reads it."
            )
        if not path.is_file():
            raise InputError(f"{display_path(path)}: there is no such file.")
        is_image = media_type not in (None, PDF)
        encoded_limit = self.image_megabytes if is_image and self.image_megabytes else self.megabytes
        # Base64 makes three bytes into four.
        size, limit = path.stat().st_size / 1e6, encoded_limit * 3 / 4
        if size > limit:
            raise InputError(
                f"{display_path(path)}: {size:.1f} MB, and {model} takes up to {limit:g} MB. Make it smaller."
            )
        if not size:
            raise InputError(f"{display_path(path)}: the file is empty.")
        if is_image and not self.images:
            raise InputError(
                f"{display_path(path)}: {model} reads only text. Use a hosted or an Ollama model for images."
            )
        if not self._attaches(media_type):
            text_in(path)

    def _attaches(self, media_type: str | None) -> bool:
        return self.pdfs if media_type == PDF else media_type is not None

    def load(self, request: Request) -> tuple[Request, Attachment | None]:
        """The request with its file's text in the last user turn, or else the file to attach. It blocks."""
        if request.file is None:
            return request, None
        media_type = MEDIA_TYPES.get(request.file.suffix.lower())
        if media_type and self._attaches(media_type):
            encoded = binascii.b2a_base64(request.file.read_bytes(), newline=False).decode()
            return request, Attachment(media_type, encoded)
        text = text_in(request.file)
        turns = request.messages
        if turns and turns[-1].get("role") == "user" and isinstance(turns[-1].get("content"), str):
            turns, text = turns[:-1], f"{text}\n\n{turns[-1]['content']}".rstrip()
        return replace(request, messages=[*turns, {"role": "user", "content": text}], file=None), None


def text_in(path: Path) -> str:
    """The text of a PDF or of a text file."""
    if path.suffix.lower() == ".pdf":
        return _pdf_text(path)
    text = text_of(path.read_bytes())
    if text is None or "\0" in text:
        raise InputError(f"{display_path(path)}: this is not text that Bancada can read. Save it as UTF-8.")
    return text


def _pdf_text(path: Path) -> str:
    if importlib.util.find_spec("pypdf") is None:
        raise InputError(f"{display_path(path)}: this model gets a PDF's text, which takes pypdf: pip install pypdf")
    import pypdf

    try:
        text = "\n\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages).strip()
    except Exception as error:
        # pypdf meets a damaged file with its own errors and with built-in ones.
        raise InputError(f"{display_path(path)}: cannot read this PDF ({error}). Export it again.") from None
    if not text:
        raise InputError(f"{display_path(path)}: this PDF has no text; it may be a scan. Use a model that reads PDFs.")
    return text
