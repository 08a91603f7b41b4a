"""The program and its list of commands. Exit status: 0 done, 1 failed or partly failed, 2 wrong usage."""

import gc
import io
import logging
import signal
import sys

from typer import Typer

from storyreel.core.errors import StoryreelError, UsageError
from storyreel.interfaces.cli import asking, bins, keeping, printing, serving
from storyreel.interfaces.cli.options import with_shared_options

# Shells report death by a signal as this plus the signal's number.
SIGNALLED_STATUS = 128
COMMANDS = (
    keeping.index,
    asking.search,
    asking.summarize,
    asking.links,
    asking.topics,
    asking.query,
    asking.export,
    asking.show,
    keeping.status,
    keeping.upgrade,
    keeping.correct,
    keeping.remove,
    keeping.check,
    keeping.migrate,
    keeping.train,
    serving.serve,
    serving.mcp,
)

app = Typer(
    help="Search a video archive: matching moments, a summary across videos, and links from each moment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(with_shared_options(command))
app.command()(asking.demo)  # It makes an archive of its own.
bin_app = Typer(help="Gather moments in named lists, and cut, annotate and export them.", no_args_is_help=True)
for name, bin_command in bins.COMMANDS.items():
    bin_app.command(name)(with_shared_options(bin_command))
app.add_typer(bin_app, name="bin")


def main() -> None:
    gc.freeze()  # What is imported lives to the end, and going over it again is a tenth of a short command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal or pipe may not take every script.
    # As an exception, so that a half-written export is cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNALLED_STATUS + number))
    log = logging.getLogger("storyreel")
    log.addHandler(printing.NoticeHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="storyreel")
    except (StoryreelError, OSError) as error:
        printing.notice(f"storyreel: {error}", style="red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
