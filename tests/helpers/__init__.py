"""What tests share: generated ratings with planted answers, and ways to run the command line."""

from helpers.commands import Cli, run_process, start_process
from helpers.generated import (
    CRITERIA,
    Planted,
    columns,
    cross_domain,
    loaded,
    multi_criteria,
    several_domains,
    write_csv,
)

__all__ = [
    "CRITERIA",
    "Cli",
    "Planted",
    "columns",
    "cross_domain",
    "loaded",
    "multi_criteria",
    "run_process",
    "several_domains",
    "start_process",
    "write_csv",
]
