"""The `sampan` command. Each subcommand is a module with `add_arguments` and `execute`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import sampan
from sampan.cli import bench, convert, diff, draw, inspect, optimize, run

# What the library raises for a bad model, input or request, and for a fault of its own.
_REPORTED = (ValueError, IndexError, MemoryError, RuntimeError, OSError, SystemError)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    try:
        options.execute(options)
        sys.stdout.flush()
    except BrokenPipeError:  # As in `sampan bench --profile | head`. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except _REPORTED as error:
        print(f"sampan: error: {_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="sampan", description="Runs, inspects and times PaddlePaddle models.")
    parser.add_argument("--version", action="version", version=f"sampan {sampan.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {
        "run": run,
        "inspect": inspect,
        "bench": bench,
        "convert": convert,
        "draw": draw,
        "optimize": optimize,
        "diff": diff,
    }.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(execute=module.execute)
        module.add_arguments(command)

    options, leftovers = parser.parse_known_args(arguments)
    # argparse closes a list of positionals at the first option, and leaves over the inputs that follow.
    if "inputs" in options and not any(word.startswith("-") for word in leftovers):
        options.inputs += leftovers
    elif leftovers:
        parser.error(f"unrecognized arguments: {' '.join(leftovers)}")
    return options


def _one_line(error: Exception) -> str:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(line.strip() for line in message.splitlines()) or type(error).__name__
