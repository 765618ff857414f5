"""`bancada view`."""

from __future__ import annotations

import click

from bancada.cli.output import note, print_lines


@click.command("view")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 7357, or a free one if it is taken]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(port: int | None, no_browser: bool) -> None:
    """Open the web app: history, runs side by side, and the review queue.

    It answers on this machine only, until Ctrl-C.
    """
    import asyncio
    import contextlib
    import gc
    import secrets
    import threading
    import webbrowser

    from bancada.store.runs import Store
    from bancada.web.server import listen, make_app, serve_forever

    # A damaged or newer store is refused here, not on the first page.
    with Store() as store:
        folder = store.folder
    # A page makes thousands of objects, and each collection that they set off would go through every module again.
    gc.freeze()
    token = secrets.token_urlsafe(24)
    with listen(port) as listening, contextlib.suppress(KeyboardInterrupt):
        address = f"http://127.0.0.1:{listening.getsockname()[1]}/?token={token}"

        def ready() -> None:
            print_lines([address])
            note("Bancada is at that address until you press Ctrl-C.")
            if not no_browser:
                # Opening some browsers blocks until they are closed.
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        asyncio.run(serve_forever(make_app(folder, token), listening, ready))
