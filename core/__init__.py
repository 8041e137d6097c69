"""The public API, for programs and for plugins alike."""

from tastebridge.core.arrays import Array, Floats, Mask, Rows, for_kernel, runs_of, stable_order, starts_of
from tastebridge.core.biases import Biases, fit_biases
from tastebridge.core.choice import Choice, choose
from tastebridge.core.cluster.options import worker_options
from tastebridge.core.cluster.recommending import recommend_on
from tastebridge.core.cluster.workers import Workers
from tastebridge.core.component import Component
from tastebridge.core.config import Config, FilePath, OneOrMore
from tastebridge.core.context import Context, spans
from tastebridge.core.contracts.checks import check_component, check_table
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import Events, Ratings, Side, other
from tastebridge.core.deployments.filtering import apply_registry_filters, set_filters
from tastebridge.core.deployments.model_file import export_model, import_model
from tastebridge.core.deployments.release import deploy, version_table
from tastebridge.core.diagnosis.description import describe_dataset
from tastebridge.core.engine.assignments import assigned, parse_assignments
from tastebridge.core.engine.inventory import plugin_table
from tastebridge.core.engine.project import Project, fit
from tastebridge.core.engine.schema import registry_schema
from tastebridge.core.errors import TastebridgeError, UnsupportedError, import_extra, unknown
from tastebridge.core.experiments.comparison import compare_runs
from tastebridge.core.experiments.measures import Measures, Metric
from tastebridge.core.experiments.predictions import Predictions
from tastebridge.core.experiments.replay import replay
from tastebridge.core.experiments.results import experiment_runs, metric_table, summary_table
from tastebridge.core.experiments.runner import evaluate, run_experiment, run_experiments
from tastebridge.core.experiments.split import Fold, Split
from tastebridge.core.experiments.verdict import verdict
from tastebridge.core.factors import Factors
from tastebridge.core.hooks import hookimpl
from tastebridge.core.kernels import lanes
from tastebridge.core.kernels.chance import random_below, random_bits
from tastebridge.core.kernels.compiler import inline_kernel, kernel
from tastebridge.core.kernels.gaussian import row_posteriors
from tastebridge.core.kernels.layout import LANES, padded
from tastebridge.core.kernels.sparse import SparseMatrix
from tastebridge.core.memory import require_memory
from tastebridge.core.model import Model
from tastebridge.core.packing import storable
from tastebridge.core.predictor import Predictor
from tastebridge.core.public.sets import get_public, public_table
from tastebridge.core.reading import RatingsFile
from tastebridge.core.report.writing import write_report
from tastebridge.core.saving import write_rows
from tastebridge.core.scaffold.package import PLUGIN_KINDS, write_plugin_package
from tastebridge.core.serving.start import serve
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.stages.method import Extra, FactorMethod, Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.selection import Selection
from tastebridge.core.table import Table
from tastebridge.core.terminal.dataset_options import dataset_from_options, dataset_options
from tastebridge.core.terminal.options import FILE, common_options, current_project, output_format, show
from tastebridge.core.terminal.output import printable
from tastebridge.core.tuning.search import explore
from tastebridge.core.tuning.settings import Tuning
from tastebridge.core.tuning.space import Space, spelt

__all__ = [
    "FILE",
    "LANES",
    "PLUGIN_KINDS",
    "Aggregator",
    "Array",
    "Biases",
    "Choice",
    "Component",
    "Config",
    "Context",
    "Dataset",
    "Evaluator",
    "EvaluatorConfig",
    "Events",
    "Extra",
    "FactorMethod",
    "Factors",
    "FilePath",
    "Floats",
    "Fold",
    "LatentModel",
    "Mapper",
    "Mask",
    "Measures",
    "Method",
    "Metric",
    "MetricFormula",
    "Model",
    "OneOrMore",
    "Predictions",
    "Predictor",
    "Project",
    "Ratings",
    "RatingsFile",
    "Rows",
    "Selection",
    "Side",
    "Space",
    "SparseMatrix",
    "Split",
    "Table",
    "TastebridgeError",
    "Tuning",
    "UnsupportedError",
    "Workers",
    "apply_registry_filters",
    "assigned",
    "check_component",
    "check_table",
    "choose",
    "common_options",
    "compare_runs",
    "current_project",
    "dataset_from_options",
    "dataset_options",
    "deploy",
    "describe_dataset",
    "evaluate",
    "experiment_runs",
    "explore",
    "export_model",
    "fit",
    "fit_biases",
    "for_kernel",
    "get_public",
    "hookimpl",
    "import_extra",
    "import_model",
    "inline_kernel",
    "kernel",
    "lanes",
    "metric_table",
    "other",
    "output_format",
    "padded",
    "parse_assignments",
    "plugin_table",
    "printable",
    "public_table",
    "random_below",
    "random_bits",
    "recommend_on",
    "registry_schema",
    "replay",
    "require_memory",
    "row_posteriors",
    "run_experiment",
    "run_experiments",
    "runs_of",
    "serve",
    "set_filters",
    "show",
    "spans",
    "spelt",
    "stable_order",
    "starts_of",
    "storable",
    "summary_table",
    "unknown",
    "verdict",
    "version_table",
    "worker_options",
    "write_plugin_package",
    "write_report",
    "write_rows",
]
