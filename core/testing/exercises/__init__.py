"""How a component of each stage is put to work, and what its answers must look like."""

from tastebridge.core.data.data_source import DataSource
from tastebridge.core.stages.aggregator import Aggregator
from tastebridge.core.stages.evaluator import Evaluator
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.stages.method import Method
from tastebridge.core.stages.metric import MetricFormula
from tastebridge.core.stages.reranker import Reranker
from tastebridge.core.stages.selection import Selection
from tastebridge.core.testing.exercises.aggregator import AggregatorExercise
from tastebridge.core.testing.exercises.base import Exercise
from tastebridge.core.testing.exercises.data_source import DataSourceExercise
from tastebridge.core.testing.exercises.evaluator import EvaluatorExercise
from tastebridge.core.testing.exercises.latent_model import LatentModelExercise
from tastebridge.core.testing.exercises.mapper import MapperExercise
from tastebridge.core.testing.exercises.method import MethodExercise
from tastebridge.core.testing.exercises.metric import MetricExercise
from tastebridge.core.testing.exercises.reranker import RerankerExercise
from tastebridge.core.testing.exercises.selection import SelectionExercise

EXERCISES: dict[str, Exercise] = {
    LatentModel.stage: LatentModelExercise(),
    Selection.stage: SelectionExercise(),
    Mapper.stage: MapperExercise(),
    Aggregator.stage: AggregatorExercise(),
    Evaluator.stage: EvaluatorExercise(),
    MetricFormula.stage: MetricExercise(),
    Method.stage: MethodExercise(),
    Reranker.stage: RerankerExercise(),
    DataSource.stage: DataSourceExercise(),
}
