"""The `tagscan` command. Each subcommand imports what it needs, so that --help answers at once."""

import argparse
import importlib
import os
import pkgutil
import sys

from tagscan import __version__
from tagscan.cli.project import run
from tagscan.errors import UserError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tagscan",
        description="How good is a flavour tagger, how sure is that number, and how does it move?",
        epilog="To begin: `tagscan studies` lists the studies, and `tagscan run --cores 2 quick` "
        "runs a small one.",
    )
    parser.add_argument("--version", action="version", version=f"tagscan {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}").add_commands(commands)
    return parser


def main() -> None:
    """Run the subcommand, and show a user's fault without a traceback."""
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
    arguments = vars(_parser().parse_args())
    try:
        arguments.pop("command")(**arguments)
    except BrokenPipeError:  # as after `| head`
        os._exit(1)
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None
