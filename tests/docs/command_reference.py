"""Prints docs/commands.md from the commands' own help. `make docs` writes it."""

import click

from bancada.cli import cli


def _sections(command, name, parent=None):
    context = click.Context(command, info_name=name, parent=parent, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _sections(command.get_command(context, child), child, context)


def page():
    return "\n".join(["# Commands\n\nGenerated from `--help` by `make docs`.\n", *_sections(cli, "bancada")])


if __name__ == "__main__":
    print(page(), end="")
