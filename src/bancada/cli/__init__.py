"""The `bancada` command. Each subcommand is one file, imported only when it is used."""

from __future__ import annotations

import traceback
from typing import Any, NoReturn

import click

from bancada.cli.output import note, release_streams, standard_error, take_streams
from bancada.cli.signals import Terminated, take_signals
from bancada.errors import BancadaError
from bancada.exits import NO_VERDICT, leave, no_early_exit
from bancada.messages import language, tell
from bancada.reports.text import one_line
from bancada.values import to_jsonable

_COMMANDS = (
    "init",
    "run",
    "approve",
    "check",
    "regrade",
    "calibrate",
    "runs",
    "show",
    "compare",
    "view",
    "try",
    "cases",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        match cmd_name:
            case "init":
                from bancada.cli.init import command
            case "run":
                from bancada.cli.run import command
            case "approve":
                from bancada.cli.approve import command
            case "check":
                from bancada.cli.check import command
            case "regrade":
                from bancada.cli.regrade import command
            case "calibrate":
                from bancada.cli.calibrate import command
            case "runs":
                from bancada.cli.runs import command
            case "show":
                from bancada.cli.show import command
            case "compare":
                from bancada.cli.compare import command
            case "view":
                from bancada.cli.view import command
            case "try":
                from bancada.cli.try_ import command
            case "cases":
                from bancada.cli.cases import command
            case _:
                return None
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for argument in args:
            if to_jsonable(argument) != argument:
                raise click.UsageError(f'"{one_line(argument)}" is not valid UTF-8. Set the terminal to UTF-8.')
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BancadaError as error:
            note(tell("running.error", message=error.in_language(language())))
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort) as stop:
            note("\n" + tell("running.interrupted", notes=getattr(stop, "__notes__", [])).rstrip())
            ctx.exit(143 if isinstance(stop, Terminated) else 130)
        except SystemExit:
            # Commands end through `ctx.exit`. This is the user's code, as in a handler of some other signal.
            note("The system ended the process with sys.exit, so there is no verdict. Finished trials are kept.")
            ctx.exit(NO_VERDICT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="bancada", message="bancada %(version)s")
def cli() -> None:
    """Run a system on labelled cases and get a verdict you can trust, per category.

    Exit codes: 0 pass, 1 fail, 2 bad input, 3 incomplete, 130 interrupted.
    """


def main() -> NoReturn:
    take_signals()
    take_streams()
    code = NO_VERDICT
    with no_early_exit(note):
        try:
            cli(prog_name="bancada")
        except SystemExit as done:
            code = int(done.code or 0)
        except Exception:
            traceback.print_exc(file=standard_error())
    release_streams()
    leave(code)
