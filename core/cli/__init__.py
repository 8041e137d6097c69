"""What commands share: options, notes on stderr, and the tables that they print."""

from tastebridge.core.base.errors import import_extra, unknown
from tastebridge.core.base.plurals import counted
from tastebridge.core.cli.answers import deliver, file_settings, output_option, rule_options
from tastebridge.core.cli.dataset_options import dataset_from_options, dataset_options
from tastebridge.core.cli.options import FILE, common_options, current_project, output_format, show
from tastebridge.core.cli.overwriting import refuse_overwriting
from tastebridge.core.cli.worker_options import from_parts_options, worker_options
from tastebridge.core.data.formats import printable
from tastebridge.core.data.saving import write_rows
from tastebridge.core.project.assignments import assigned, parse_assignments
from tastebridge.core.project.inventory import plugin_table
from tastebridge.core.project.schema import registry_schema
from tastebridge.core.testing.checks import check_table
from tastebridge.core.testing.scaffold import PLUGIN_KINDS, write_plugin_package
from tastebridge.core.workflows.datasets.sets import get_public, public_table
from tastebridge.core.workflows.deployments.release import version_table
from tastebridge.core.workflows.experiments.export import EXPORTED_PARTS
from tastebridge.core.workflows.experiments.replay import replay
from tastebridge.core.workflows.experiments.results import experiment_runs, metric_table
from tastebridge.core.workflows.experiments.runner import run_experiments

__all__ = [
    "EXPORTED_PARTS",
    "FILE",
    "PLUGIN_KINDS",
    "assigned",
    "check_table",
    "common_options",
    "counted",
    "current_project",
    "dataset_from_options",
    "dataset_options",
    "deliver",
    "experiment_runs",
    "file_settings",
    "from_parts_options",
    "get_public",
    "import_extra",
    "metric_table",
    "output_format",
    "output_option",
    "parse_assignments",
    "plugin_table",
    "printable",
    "public_table",
    "refuse_overwriting",
    "registry_schema",
    "replay",
    "rule_options",
    "run_experiments",
    "show",
    "unknown",
    "version_table",
    "worker_options",
    "write_plugin_package",
    "write_rows",
]
