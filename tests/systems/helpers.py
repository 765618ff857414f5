import asyncio
from pathlib import Path

from bancada.models import trial_context
from bancada.records.cases import Case


def ready(system, *cases):
    bound = system.bound(Path.cwd())
    bound.check(cases)
    return bound


def output_of(system, case="Olá", timeout=30):
    """One trial, as the engine runs it."""
    case = case if isinstance(case, Case) else Case(case)
    bound = ready(system, case)

    async def run():
        trial_context.current.set(trial_context.TrialContext(timeout))
        try:
            return await bound.acall(case)
        finally:
            await bound.aclose()

    return asyncio.run(run())


def pdf_with(path, text):
    """Writes a one-page PDF."""
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def dictionary(**items):
        named = {f"/{key}": NameObject(f"/{item}") if isinstance(item, str) else item for key, item in items.items()}
        return DictionaryObject({NameObject(key): item for key, item in named.items()})

    writer = PdfWriter()
    page = writer.add_blank_page(300, 100)
    font = dictionary(Type="Font", Subtype="Type1", BaseFont="Helvetica")
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    content = ContentStream(None, None)
    content.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(path)
    return path
