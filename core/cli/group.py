"""The root command: finds plugins' commands, and turns mistakes into messages."""

import _thread
import contextlib
import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

import click

from tastebridge.core.base.catalog import COMMAND, builtin_catalog
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.cli.console import show_notes
from tastebridge.core.cli.options import current_project
from tastebridge.core.cli.repeats import refuse_repeats, refuse_repeats_below
from tastebridge.core.data.formats import printable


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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            refuse_repeats(self, args, ctx)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats_below(command, rest, ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        show_notes()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A file or pipe gets UTF-8 in any locale, so that every id reads back.
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
        try:
            try:
                with _cleaning_up_when_terminated(), _no_ctrl_c_lost():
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
def _cleaning_up_when_terminated() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that drafts and working copies of the ratings are removed."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not break off the cleaning.
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = [number for number in signal.Signals if may_handle and number.name in ("SIGTERM", "SIGHUP")]
    handled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # `nohup` ignores SIGHUP.
    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        if received:  # An ordinary exit, which also ends worker processes, with the status that a shell would give.
            raise SystemExit(128 + received[0]) from None
        raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
    if received:  # The command wound itself up, as the server does. A supervisor expects it to end by the signal.
        signal.raise_signal(received[0])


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
