"""Refuses an option that is given twice but holds one value, of which click would keep the last in silence."""

from collections.abc import Sequence

import click


def refuse_repeats(command: click.Command, arguments: Sequence[str], parent: click.Context) -> list[str]:
    """Check one command's options, and return the arguments that it leaves for a subcommand."""
    # A resilient parser leaves every other mistake to the real one, which has better words for it.
    context = click.Context(command, parent, **{**command.context_settings, "resilient_parsing": True})
    _, rest, given = command.make_parser(context).parse_args(list(arguments))
    earlier: dict[str | None, click.Option] = {}
    for option in given:
        if isinstance(option, click.Option) and not (option.multiple or option.count):
            is_plain_flag = option.is_bool_flag and not option.secondary_opts
            if option.name in earlier and not (is_plain_flag and earlier[option.name] is option):
                spellings = dict.fromkeys([*earlier[option.name].opts, *option.opts, *option.secondary_opts])
                raise given_twice("/".join(spellings))
            earlier[option.name] = option
    return rest


def refuse_repeats_below(command: click.Command, arguments: Sequence[str], parent: click.Context) -> None:
    """Check a command, and the subcommands that its arguments name."""
    while True:
        rest = refuse_repeats(command, arguments, parent)
        group = command if isinstance(command, click.Group) else None
        if not (group and rest and (inner := group.get_command(parent, rest[0]))):
            return
        command, arguments = inner, rest[1:]


def given_twice(option: str) -> click.UsageError:
    return click.UsageError(f"{option} takes one value, but was given more than once")
