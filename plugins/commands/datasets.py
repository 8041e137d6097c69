"""`tastebridge datasets`."""

from pathlib import Path

import click

from tastebridge.core import Context, Table, TastebridgeError, common_options, show
from tastebridge.core.cli import get_public, public_table, write_rows
from tastebridge.plugins.data_sources.demo import Demo


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def datasets(context: click.Context) -> None:
    """List or get the public datasets, or save the generated ones."""
    if context.invoked_subcommand is None:
        show(public_table())


@datasets.command()
@click.argument("names", nargs=-1)
@click.option("--to", "folder", type=click.Path(file_okay=False, path_type=Path), default="data", show_default=True)
@click.option(
    "--from",
    "local",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Copy from this folder, which has a folder for each set, and download nothing.",
)
@click.option("--mirror", metavar="URL", help="A server that has the files under the same paths as GitHub's.")
@common_options
def get(names: tuple[str, ...], folder: Path, local: Path | None, mirror: str | None) -> None:
    """Download the named sets, or all of them, and verify their checksums."""
    if local and mirror:
        raise click.UsageError("give either --from or --mirror")
    show(get_public(list(names), folder, local=local, host=mirror))


@datasets.command()
@click.argument("names", nargs=-1, type=click.Choice(Demo.tables))
@click.option("--to", "folder", type=click.Path(file_okay=False, path_type=Path), default="data", show_default=True)
@common_options
def demo(names: tuple[str, ...], folder: Path) -> None:
    """Save the named generated tables, or all of them, as CSV files."""
    paths = {name: folder / f"{name}.csv" for name in names or Demo.tables}
    for path in paths.values():
        if path.exists():
            raise TastebridgeError(f"{path} exists, and is never replaced: choose another folder with --to")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TastebridgeError(f"cannot make the folder {folder}: {error.strerror}") from error
    written = []
    for name, path in paths.items():
        (batch,) = Demo().read(name, Context())
        write_rows(Table(batch.to_pydict()), path)
        written.append({"file": str(path), "rows": len(batch)})
    show(Table.of(written))
