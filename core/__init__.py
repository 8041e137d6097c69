"""The public API, for programs and for plugins alike."""

from tastebridge.core.base.arrays import Floats, Mask, Rows
from tastebridge.core.base.choice import Choice, choose
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import Config, FilePath, OneOrMore
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError
from tastebridge.core.base.hooks import hookimpl
from tastebridge.core.base.table import Table
from tastebridge.core.cli.options import common_options, current_project, show
from tastebridge.core.data.data_source import DataSource
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.diagnosis.description import describe_dataset
from tastebridge.core.data.events import Ratings, Side, other
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.model.model import Model
from tastebridge.core.model.query import Query
from tastebridge.core.project.project import Project, fit
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.serving.start import serve
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Measures, Metric
from tastebridge.core.stages.evaluation.predictions import Predictions
from tastebridge.core.stages.evaluation.split import Split
from tastebridge.core.stages.evaluator import Evaluator, EvaluatorConfig
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.stages.method import FactorMethod, Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.predictor import Predictor
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.stages.selection import Selection
from tastebridge.core.testing.checks import check_component
from tastebridge.core.workflows.cluster.recommending import recommend_on
from tastebridge.core.workflows.cluster.workers import Workers
from tastebridge.core.workflows.deployments.filtering import apply_registry_filters, set_filters
from tastebridge.core.workflows.deployments.model_file import export_model, import_model
from tastebridge.core.workflows.deployments.release import deploy
from tastebridge.core.workflows.experiments.comparison import compare_runs
from tastebridge.core.workflows.experiments.export import export_runs
from tastebridge.core.workflows.experiments.runner import run_experiment
from tastebridge.core.workflows.experiments.summary import summarise
from tastebridge.core.workflows.experiments.verdict import verdict
from tastebridge.core.workflows.report.writing import write_report

__all__ = [
    "Aggregator",
    "Choice",
    "Component",
    "Config",
    "Context",
    "DataSource",
    "Dataset",
    "Evaluator",
    "EvaluatorConfig",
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
    "Query",
    "Ratings",
    "RatingsFile",
    "Reranker",
    "Rows",
    "Selection",
    "Side",
    "Split",
    "Table",
    "TastebridgeError",
    "UnsupportedError",
    "Workers",
    "apply_registry_filters",
    "check_component",
    "choose",
    "common_options",
    "compare_runs",
    "current_project",
    "deploy",
    "describe_dataset",
    "export_model",
    "export_runs",
    "fit",
    "hookimpl",
    "import_model",
    "other",
    "recommend_on",
    "run_experiment",
    "serve",
    "set_filters",
    "show",
    "summarise",
    "verdict",
    "write_report",
]
