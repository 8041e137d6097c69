"""Options that describe a dataset on the command line."""

import os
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
_NAMED = re.compile(r"(\w[\w -]*)=(.+)", re.DOTALL)


def dataset_options(command: F) -> F:
    """Add the options that `dataset_from_options` takes."""
    options = (
        click.option(
            "--target",
            type=_RATINGS,
            multiple=True,
            help="Interactions in the domain to recommend in; several are its parts.",
        ),
        click.option(
            "--data",
            multiple=True,
            metavar="[DOMAIN=]PATH",
            help="In place of --target, to recommend in every domain: DOMAIN=PATH, or a file with a `domain` column.",
        ),
        click.option("--source", type=_RATINGS, multiple=True, help="Interactions in another domain; may be repeated."),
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
        click.option(
            "--titles",
            multiple=True,
            metavar="[DOMAIN=]PATH",
            help="Titles of the target's items, or of one domain's of --data, for display.",
        ),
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
    titles: tuple[str, ...],
    dataset: str | None,
    assignments: tuple[str, ...],
    goal: tuple[str, ...] = (),
    item_attributes: tuple[str, ...] = (),
    user_attributes: str | None = None,
    data: tuple[str, ...] = (),
) -> tuple[str | dict[str, Any], dict[str, Any]]:
    """The dataset, as a name or a registry entry, and the --set values that are not about its files."""
    values = parse_assignments(assignments)
    about_files = {key: values.pop(key) for key in list(values) if key.split(".")[0] in DatasetSpec.model_fields}
    columns = criteria and [int(name) if name.isdecimal() else name for name in map(str.strip, criteria.split(","))]
    own = "data" if data else "target"
    shortcuts = {"shared": shared, f"{own}.criteria": columns, "source.links": links, "goal": list(goal)}
    shortcuts |= _titles(titles, own)
    paths = {"target": target, "source": source, "data": data}
    for key, value in (shortcuts | paths | {f"{key}.path": value for key, value in paths.items()}).items():
        if value and key in about_files:
            raise given_twice(f"{key}, which --set and an option both name,")
    about_files = {key: value for key, value in shortcuts.items() if value} | about_files
    if dataset:
        if target or data or source or about_files or item_attributes or user_attributes:
            raise click.UsageError("--dataset takes its files and their settings from the registry")
        return dataset, values
    if bool(target) == bool(data):
        raise click.UsageError("give --target FILE, --data [DOMAIN=]FILE or --dataset NAME")
    if not source and any(key.startswith("source") for key in about_files):
        raise click.UsageError("--links and source settings need a --source")
    if any(key.split(".")[0] == ("target" if data else "data") for key in about_files):
        raise click.UsageError(f"the settings of --{own} begin with `{own}.`")
    if target:
        entry = assigned({"target": list(target), "source": list(source)}, about_files)
    else:
        entry = _with_data([*map(_named_path, data)], list(source), about_files)
    return with_attributes(entry, [*map(_named_path, item_attributes)], user_attributes), values


def _named_path(text: str) -> tuple[str | None, str]:
    """`books=books.csv`. A path that exists is taken whole, as `year=2024/part.csv` must be."""
    named = _NAMED.fullmatch(text)
    return (named[1], named[2]) if named and not os.path.exists(text) else (None, text)  # noqa: PTH110


def _titles(given: tuple[str, ...], own: str) -> dict[str, str]:
    """The registry key of each --titles. `own` is `target` or `data`."""
    tables = {}
    for domain, path in map(_named_path, given):
        if domain and own != "data":
            raise click.UsageError(f"--titles {domain}=... names a domain of --data")
        if (key := f"domains.{domain}.titles" if domain else f"{own}.titles") in tables:
            raise given_twice("--titles")
        tables[key] = path
    return tables


def _with_data(files: list[tuple[str | None, str]], sources: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """`data.KEY` is a setting of every file, and `data.DOMAIN.KEY` of that domain's."""
    starts = tuple(f"data.{name}." for name, _ in files if name)
    common = {key: value for key, value in settings.items() if not key.startswith(starts)}
    entries = [{"path": path, "name": name} for name, path in files]
    dataset = assigned({"data": entries, "source": sources}, common)
    for place, (name, _) in enumerate(files):
        start = f"data.{name}."
        own = {key.removeprefix(start): value for key, value in settings.items() if key.startswith(start)}
        dataset["data"][place] = assigned(dataset["data"][place], own)
    return dataset
