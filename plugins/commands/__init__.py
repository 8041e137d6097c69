"""Built-in commands beyond those of `cli.py`."""

import click

from tastebridge.core import hookimpl
from tastebridge.plugins.commands import (
    add,
    audience,
    cache,
    check,
    compare,
    criteria,
    datasets,
    deploy,
    events,
    export,
    export_runs,
    forget,
    import_,
    plugins,
    report,
    results,
    run,
    serve,
    similar,
    vectors,
)


@hookimpl
def tastebridge_commands() -> list[click.Command]:
    return [
        similar.similar,
        audience.audience,
        criteria.criteria,
        vectors.vectors,
        run.run,
        check.check,
        results.results,
        compare.compare,
        report.report,
        export_runs.export,
        cache.cache,
        datasets.datasets,
        deploy.deploy,
        serve.serve,
        add.add,
        events.events,
        forget.forget,
        export.export,
        import_.import_,
        plugins.plugins,
    ]
