"""`auto`'s settings, and the lighter ones with which its parts are fitted to the inner split."""

from pydantic import Field

from tastebridge.core import Aggregator, Choice, Config, Dataset, choose
from tastebridge.plugins.methods.auto.inner_split import InnerSplit
from tastebridge.plugins.methods.graph.method import GraphConfig
from tastebridge.plugins.methods.joint.method import JointConfig
from tastebridge.plugins.methods.sequence.method import SequenceConfig

_FEWEST_SWEEPS = 12
_HEAD_EFFORT_POWER, _LEAST_HEAD_EFFORT = 3, 0.4  # Chosen for speed, on generated data.


class RatingModelConfig(JointConfig):
    factors: int = Field(14, ge=0, le=126, description="Per domain, besides the bias; 14, 30 and 46 waste no work")


class AutoConfig(Config):
    joint: RatingModelConfig = Field({}, description="Settings of the rating model")  # type: ignore[assignment]
    graph: GraphConfig = Field({}, description="Settings of the ranking model")  # type: ignore[assignment]
    sequence: SequenceConfig = Field({}, description="Settings of the model of order")  # type: ignore[assignment]
    aggregator: Choice[Aggregator] = choose("exact")

    def for_trial(self, data: Dataset, split: InnerSplit) -> "AutoConfig":
        """Lighter on large data, where the trial only has to show how far each part can be trusted."""
        usual_sweeps = self.joint.sweeps_for(data)
        sweeps = max(round(usual_sweeps * split.effort), min(usual_sweeps, _FEWEST_SWEEPS))
        parts = {
            "joint": self.joint.model_copy(update={"sweeps": sweeps}),
            "graph": self.graph if split.lacks_little_of(data) else self._trial_graph(split),
            "sequence": self._trial_sequence(split),
        }
        return self.model_copy(update=parts)

    def _trial_graph(self, split: InnerSplit) -> GraphConfig:
        """The regression costs the cube of its head, and a smaller one hardly changes how far the blend trusts it."""
        share = split.share * max(split.effort**_HEAD_EFFORT_POWER, _LEAST_HEAD_EFFORT)
        head, sample = round(self.graph.head * share**0.8), self.graph.sample // 2
        return self.graph.model_copy(update={"head": head, "sample": sample})

    def _trial_sequence(self, split: InnerSplit) -> SequenceConfig:
        """The final fit trains on for a third of `examples`. That is left over where they do not cover one pass."""
        examples = self.sequence.examples
        if sum(len(domain.events) for domain in split.training.domains) <= examples:
            return self.sequence
        return self.sequence.model_copy(update={"examples": examples - examples // 3})
