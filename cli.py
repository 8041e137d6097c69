"""The command line. It parses, calls `tastebridge.core` and prints; plugins add further commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tastebridge import core
from tastebridge.core import common_options, current_project, show
from tastebridge.core.base import defaults
from tastebridge.core.base.config import validate
from tastebridge.core.cli import (
    FILE,
    dataset_from_options,
    dataset_options,
    deliver,
    file_settings,
    from_parts_options,
    output_format,
    output_option,
    refuse_overwriting,
    rule_options,
    worker_options,
)
from tastebridge.core.cli.group import RootGroup
from tastebridge.core.cli.runs import runs
from tastebridge.core.cli.worker_options import partition_options, taken
from tastebridge.core.data.reading import TableFile
from tastebridge.core.model.criteria_tables import weights_as_text
from tastebridge.core.model.query import parse_preferences
from tastebridge.core.project.assignments import assigned, parse_assignments
from tastebridge.core.workflows.cluster import fit_from_parts, write_lists
from tastebridge.core.workflows.cluster.list_folder import is_folder, write_parts


@click.group(cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="tastebridge")
@common_options
def main() -> None:
    """Train, evaluate and serve recommenders, also across domains and from multi-criteria ratings.

    Start with `tastebridge run` for a demo, or `tastebridge check --target FILE` for your own data.
    """


@main.command()
@click.argument("name")
@dataset_options
@click.option("--method", default=defaults.METHOD, show_default=True, help="A method, or a model in the registry.")
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="N", show_default=True, help="The random seed."
)
@from_parts_options
@common_options
def fit(name: str, method: str, seed: int, from_parts: dict[str, Any], **options: Any) -> None:
    """Train a model and store it as NAME.

    With --workers, --scheduler or --sample, the events must be in Parquet files.
    """
    project = current_project()
    dataset, settings = dataset_from_options(**options)
    model = assigned(project.model_settings(method), settings)
    if from_parts:
        fit_from_parts(project, name, dataset, model, seed=seed, **from_parts)
    else:
        project.fit(name, dataset, model, seed=seed)


within_option = click.option("--in", "within", metavar="DOMAIN", help="The domain to answer in, if there are several.")


def answer_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `predict` and `recommend` share."""
    for option in (
        click.option("--explain", is_flag=True, help="Add the history items and criteria behind each answer."),
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="How to read a file: history.columns.item=2.",
        ),
        click.option("--domain", metavar="DOMAIN", help="The domain of --history or --new-items, if it is ambiguous."),
        click.option("--new-items", type=FILE, help="Ratings of new items; the answers are about these items."),
        click.option("--history", type=FILE, help="Ratings or events of new users, or further ones of --user."),
        click.option("--user-attributes", type=FILE, help="Attributes of new users, with or without a --history."),
        click.option("--item-attributes", type=FILE, help="Attributes of new items, with or without --new-items."),
        within_option,
    ):
        command = option(command)
    return common_options(command)


_NEW_FILES = ("history", "user_attributes", "new_items", "item_attributes")


def _newcomers(
    settings: dict[str, Any],
    history: Path | None,
    new_items: Path | None = None,
    user_attributes: Path | None = None,
    item_attributes: Path | None = None,
    domain: str | None = None,
) -> dict[str, Any]:
    """The arguments of `with_history`, if there are any newcomers."""
    if (history or user_attributes) and (new_items or item_attributes):
        raise click.UsageError("give --history or --new-items, not both; each goes with its own side's attributes")
    events, attributes = history or new_items, user_attributes or item_attributes
    if not events and (domain or "history" in settings):
        raise click.UsageError("--domain and history settings need --history or --new-items")
    if not attributes and "attributes" in settings:
        raise click.UsageError("attributes settings need --user-attributes or --item-attributes")
    paths = {"history": events, "attributes": attributes}
    files = {key: {"path": path, **settings.get(key, {})} for key, path in paths.items() if path}
    return files and files | {"domain": domain, "side": "users" if history or user_attributes else "items"}


def _load(project: core.Project, name: str, within: str | None, newcomers: dict[str, Any]) -> core.Model:
    model = project.load(name).within(within)
    return model.with_history(**newcomers, context=project.context()) if newcomers else model


def _list_file(path: Path | None, key: str, settings: dict[str, Any]) -> TableFile | None:
    if path is None and key in settings:
        raise click.UsageError(f"{key} settings need --{key}")
    return validate(TableFile, {"path": path, **settings.get(key, {})}) if path else None


@main.command()
@click.argument("name")
@click.argument("pairs", type=FILE)
@click.option(
    "--interval", type=float, metavar="SHARE", help="Add a prediction interval with this coverage, such as 0.8."
)
@output_option
@answer_options
def predict(
    name: str,
    pairs: Path,
    interval: float | None,
    assignments: tuple[str, ...],
    explain: bool,
    output: Path | None,
    within: str | None,
    **new: Any,
) -> None:
    """Predict a rating for each user and item in the file PAIRS."""
    project, settings = current_project(), file_settings(assignments, "pairs", "history", "attributes")
    refuse_overwriting(output, [pairs, *map(new.get, _NEW_FILES)], project, name)
    model = _load(project, name, within, _newcomers(settings, **new))
    file = {"path": pairs, **settings.get("pairs", {})}
    deliver([model.predict(file, explain=explain, interval=interval, context=project.context())], output)


@main.command()
@click.argument("name")
@click.option("--user", "users", multiple=True, metavar="ID", help="A user to recommend to; may be repeated.")
@click.option("--users", "users_file", type=FILE, help="A file of user ids.")
@click.option("--all", "everyone", is_flag=True, help="Every user that the model knows.")
@click.option("-n", type=click.IntRange(1), help="Items per user.  [default: 10, or all the candidates]")
@click.option("--allow", type=FILE, help="A file of the only items to recommend.")
@click.option("--deny", type=FILE, help="A file of items never to recommend.")
@click.option("--candidates", type=FILE, help="A file of the items to rank, all of which are listed.")
@click.option("--own-items", is_flag=True, help="Where domains share items, list only those that this one has.")
@click.option("--repeats", is_flag=True, help="Also list items that the user has had.")
@click.option(
    "--rerank", multiple=True, metavar="NAME", help="A re-ranker, or {name: NAME, KEY: VALUE}; may be repeated."
)
@click.option(
    "--by", type=click.Choice(["score", "rating"]), default="score", show_default=True, help="What to sort by."
)
@click.option(
    "--prefer", multiple=True, metavar="CRITERION=WEIGHT", help="How much a criterion matters; may be repeated."
)
@rule_options
@worker_options
@partition_options
@click.option("--dataset", metavar="NAME", help="For a model fitted on a sample: the dataset that --all reads.")
@click.option(
    "--output",
    type=click.Path(allow_dash=True, path_type=Path),
    help="Write to a .csv, .jsonl or .parquet file, or to a folder of Parquet parts, whole or not at all.",
)
@answer_options
def recommend(
    name: str,
    users: tuple[str, ...],
    users_file: Path | None,
    everyone: bool,
    n: int | None,
    allow: Path | None,
    deny: Path | None,
    candidates: Path | None,
    within: str | None,
    own_items: bool,
    repeats: bool,
    rerank: tuple[str, ...],
    by: str,
    prefer: tuple[str, ...],
    where: tuple[str, ...],
    at_most: tuple[str, ...],
    diversity: float,
    workers: core.Workers,
    assignments: tuple[str, ...],
    explain: bool,
    output: Path | None,
    **new: Any,
) -> None:
    """List the best items that each user has not had."""
    has_new_users = new["history"] or new["user_attributes"]
    is_named = bool(users or users_file or has_new_users)
    if (users and users_file) or (everyone and is_named) or not (everyone or is_named or prefer):
        raise click.UsageError(
            "give one of --user, --users, --all and --history; a history may also join --user or --users, "
            "--user-attributes counts as a history, and --prefer alone asks for a stranger"
        )
    project, for_parts = current_project(), taken(new, "partition_size", "scratch", "dataset")
    settings = file_settings(assignments, "history", "allow", "deny", "candidates", "attributes")
    refuse_overwriting(output, [users_file, allow, deny, candidates, *map(new.get, _NEW_FILES)], project, name)
    newcomers = _newcomers(settings, **new)
    # New users are part of the query, where their events can join stored ones.
    new_users, new_items = (newcomers, {}) if has_new_users else ({}, newcomers)
    rules: dict[str, Any] = {
        "own_items": own_items,
        "candidates": _list_file(candidates, "candidates", settings),
        "repeats": repeats,
        "by": by,
        "prefer": parse_preferences(prefer) or None,
        "where": where,
        "at_most": at_most,
        "diversity": diversity,
        "rerank": project.rerankers([parse_assignments([f"rerank={text}"])["rerank"] for text in rerank]),
        "allow": _list_file(allow, "allow", settings),
        "deny": _list_file(deny, "deny", settings),
        "explain": explain,
    }
    folder = output if output and is_folder(output) else None
    if folder and everyone and not new_items:
        write_lists(project, name, folder, n, workers=workers, domain=within, **for_parts, **rules)
        return
    if for_parts:
        raise click.UsageError("--partition-size, --scratch and --dataset go with --all and --output FOLDER")
    model = _load(project, name, within, new_items)
    lists = core.recommend_on(
        workers,
        model,
        model.user_ids(None) if everyone and prefer else users or users_file,
        n,
        history=new_users.get("history"),
        history_domain=new_users.get("domain"),
        attributes=new_users.get("attributes"),
        context=project.context(),
        catalog=project.catalog,
        **rules,
    )
    if folder:
        write_parts(lists, folder)
    else:
        deliver(lists, output)


@main.command()
@click.argument("name")
@click.option(
    "--user", "users", multiple=True, metavar="ID", help="A user to show; may be repeated.  [default: everyone]"
)
@click.option("--history", type=FILE, help="Ratings by new users, with their criteria.")
@click.option("--population", is_flag=True, help="The weights for everyone together, with 95% intervals.")
@click.option("--intervals", is_flag=True, help="A row per user and criterion, with a 95% interval.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="How to read --history: history.sheet=2."
)
@within_option
@common_options
def weights(
    name: str,
    users: tuple[str, ...],
    history: Path | None,
    population: bool,
    intervals: bool,
    assignments: tuple[str, ...],
    within: str | None,
) -> None:
    """Show how much each criterion matters to each user."""
    if population and (users or history):
        raise click.UsageError("--population takes no users")
    model = _load(current_project(), name, within, _newcomers(file_settings(assignments, "history"), history))
    if population:
        show(model.population_weights())
    elif output_format() == "table" and not intervals:
        show(weights_as_text(model.weights(users or None, intervals=True)))
    else:
        show(model.weights(users or None, intervals=intervals))


main.add_command(runs)
