"""`auto`'s settings, and the lighter ones with which its parts are fitted to the inner split."""

from pydantic import Field

from tastebridge.core import Aggregator, Choice, Config, Dataset, choose
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.graph.method import GraphConfig
from tastebridge.plugins.methods.joint.method import JointConfig
from tastebridge.plugins.methods.sequence.method import SequenceConfig

_FEWEST_SWEEPS = 12
_LEAST_HEAD_EFFORT = 0.4


class RatingModelConfig(JointConfig):
    factors: int = Field(14, ge=0, le=126, description="Per domain, besides the bias; 14, 30 and 46 waste no work")


class AutoConfig(Config):
    joint: RatingModelConfig = Field({}, description="Settings of the rating model")  # type: ignore[assignment]
    graph: GraphConfig = Field({}, description="Settings of the ranking model")  # type: ignore[assignment]
    sequence: SequenceConfig = Field({}, description="Settings of the model of order")  # type: ignore[assignment]
    aggregator: Choice[Aggregator] = choose("exact")

    def for_trial(self, data: Dataset, split: InnerSplit) -> "AutoConfig":
        """With fewer sweeps and examples on large data, and a lighter graph unless the trial's is to be kept."""
        usual_sweeps = self.joint.sweeps_for(data)
        sweeps = max(round(usual_sweeps * split.effort), min(usual_sweeps, _FEWEST_SWEEPS))
        graph = self.graph
        if not split.lacks_little_of(data):
            # The regression costs the cube of its head, and a smaller one hardly changes how far the blend trusts it.
            share = split.share * max(split.effort**3, _LEAST_HEAD_EFFORT)
            graph = graph.model_copy(update={"head": round(graph.head * share**0.8), "sample": -(-graph.sample // 2)})
        # The final fit trains on for a third of `examples`, so that is left over where they do not cover one pass.
        examples = self.sequence.examples
        examples -= examples // 3 * (sum(len(domain.events) for domain in split.training.domains) > examples)
        lighter = {"joint": {"sweeps": sweeps}, "sequence": {"examples": examples}}
        parts = {name: getattr(self, name).model_copy(update=settings) for name, settings in lighter.items()}
        return self.model_copy(update={"graph": graph, **parts})
