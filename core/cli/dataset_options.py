"""Options that describe a dataset on the command line."""

import re
from pathlib import Path
from typing import Any

import click

from tastebridge.core.cli.options import FILE, F
from tastebridge.core.cli.repeats import given_twice
from tastebridge.core.data.attribute_options import with_attributes
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.project.assignments import assigned, parse_assignments

_RATINGS = click.Path(allow_dash=True)  # As text, since a Path would change the slashes of an address.


def dataset_options(command: F) -> F:
    """Add the options that `dataset_from_options` takes."""
    options = (
        click.option(
            "--target",
            type=_RATINGS,
            multiple=True,
            help="Ratings of the domain to recommend in; several are its parts.",
        ),
        click.option("--source", type=_RATINGS, multiple=True, help="Ratings of another domain; may be repeated."),
        click.option(
            "--shared", type=click.Choice(["users", "items"]), help="What the domains share.  [default: users]"
        ),
        click.option("--criteria", metavar="A,B,C", help="The target's criterion columns."),
        click.option(
            "--goal",
            multiple=True,
            metavar="EVENT",
            help="An event type that lists should predict; may be repeated.  [default: all]",
        ),
        click.option("--links", type=FILE, help="Pairs of source and target ids that mean the same user or item."),
        click.option("--titles", type=FILE, help="Titles of the target's items, for display."),
        click.option(
            "--item-attributes",
            multiple=True,
            metavar="[DOMAIN=]PATH",
            help="A table of the items' categories, tags, numbers, text or vectors; one for each domain.",
        ),
        click.option("--user-attributes", metavar="PATH", help="A table of the users' attributes."),
        click.option("--dataset", metavar="NAME", help="A dataset of the registry, in place of the options above."),
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="A registry key: latent_model.factors=64, or target.columns.item=7 for a file.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def dataset_from_options(
    target: tuple[str, ...],
    source: tuple[str, ...],
    shared: str | None,
    criteria: str | None,
    links: Path | None,
    titles: Path | None,
    dataset: str | None,
    assignments: tuple[str, ...],
    goal: tuple[str, ...] = (),
    item_attributes: tuple[str, ...] = (),
    user_attributes: str | None = None,
) -> tuple[str | dict[str, Any], dict[str, Any]]:
    """The dataset, as a name or a registry entry, and the --set values that are not about its files."""
    values = parse_assignments(assignments)
    about_files = {key: values.pop(key) for key in list(values) if key.split(".")[0] in DatasetSpec.model_fields}
    columns = criteria and [int(name) if name.isdecimal() else name for name in map(str.strip, criteria.split(","))]
    shortcuts = {
        "shared": shared,
        "target.criteria": columns,
        "source.links": links,
        "target.titles": titles,
        "goal": list(goal),
    }
    paths = {"target": target, "target.path": target, "source": source, "source.path": source}
    for key, value in (shortcuts | paths).items():
        if value and key in about_files:
            raise given_twice(f"{key}, which --set and an option both name,")
    about_files = {key: value for key, value in shortcuts.items() if value} | about_files
    if dataset:
        if target or source or about_files or item_attributes or user_attributes:
            raise click.UsageError("--dataset takes its files and their settings from the registry")
        return dataset, values
    if not target:
        raise click.UsageError("give --target FILE, or --dataset NAME")
    if not source and any(key.startswith("source") for key in about_files):
        raise click.UsageError("--links and source settings need a --source")
    entry = assigned({"target": list(target), "source": list(source)}, about_files)
    return with_attributes(entry, _paths_by_domain(item_attributes), user_attributes), values


def _paths_by_domain(options: tuple[str, ...]) -> list[tuple[str | None, str]]:
    """Each [DOMAIN=]PATH as a pair. A file whose name has an equals sign is still a path."""
    named = (None if Path(option).exists() else re.fullmatch(r"(\w[\w -]*)=(.+)", option) for option in options)
    return [(found[1], found[2]) if found else (None, option) for found, option in zip(named, options, strict=True)]
