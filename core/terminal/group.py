"""The root command: finds plugins' commands, and turns mistakes into messages."""

import _thread
import contextlib
import errno
import io
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

import click

from tastebridge.core.catalog import COMMAND, builtin_catalog
from tastebridge.core.errors import TastebridgeError
from tastebridge.core.terminal.console import show_notes
from tastebridge.core.terminal.options import current_project
from tastebridge.core.terminal.output import printable


class RootGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self.commands, *current_project().installed_commands]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # The registry's plugin files run only when nothing installed has the name, and so never for --help.
        return (
            self.commands.get(cmd_name)
            or builtin_catalog().named(COMMAND).get(cmd_name)
            or current_project().installed_commands.get(cmd_name)
            or current_project().catalog.named(COMMAND).get(cmd_name)
        )

    def invoke(self, ctx: click.Context) -> Any:
        show_notes()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A file or pipe gets UTF-8 in any locale, so that every id reads back.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
        try:
            try:
                with _no_ctrl_c_lost():
                    return super().invoke(ctx)
            finally:
                _flush_or_discard(sys.stdout)
                with contextlib.suppress(OSError):
                    _flush_or_discard(sys.stderr)
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from error
        except (TastebridgeError, OSError) as error:
            if getattr(error, "errno", None) == errno.EPIPE:  # click ends quietly when the reader has gone.
                raise
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@contextlib.contextmanager
def _no_ctrl_c_lost() -> Iterator[None]:
    """Python drops an interrupt that lands in a finaliser or a C callback, and numba's compiler is full of both."""
    report = sys.unraisablehook

    def interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            report(dropped)

    sys.unraisablehook = interrupt_again
    try:
        yield
    finally:
        sys.unraisablehook = report


def _flush_or_discard(stream: TextIO) -> None:
    """Fail now, not in Python's own flush at exit, which prints a warning and sets the status to 120."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
