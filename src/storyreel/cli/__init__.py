"""The command line: parse, call `Archive`, print."""

from storyreel.cli.commands import main

__all__ = ["main"]
