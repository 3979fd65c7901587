"""The command line. Each command is a module with `add_options` and `run_command`."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .progress import Progress, run_interruptibly


class OneLineErrorParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def create_parser() -> argparse.ArgumentParser:
    from . import convert, evaluate, forest, info, predict, split
    from .options import add_common_options

    parser = OneLineErrorParser(
        prog="edgewise", description="Link prediction and spanning forests on an edge file."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in info, evaluate, split, predict, forest, convert:
        name = module.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_options(subparser)
        add_common_options(subparser)
        subparser.set_defaults(run_command=module.run_command)
    return parser


def _format_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines()) or "out of memory"


def _run_command(arguments: Sequence[str] | None, progress: Progress) -> None:
    """The commands are imported only here, so that Ctrl-C is handled during their slow imports."""
    from .context import CommandContext

    options = create_parser().parse_args(arguments)
    options.run_command(CommandContext(options, progress))


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # skips the full garbage collection at interpreter exit
    progress = Progress()
    try:
        run_interruptibly(lambda: _run_command(arguments, progress), progress)
        sys.stdout.flush()
    except BrokenPipeError:  # the consumer, such as `head`, closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, TypeError, IndexError, MemoryError, OSError, ImportError) as error:
        print("edgewise:", _format_error(error), file=sys.stderr)
        return 1
    return 0
