"""A model on the target's overall ratings alone: the baseline that shows what sources and criteria add to it."""

from dataclasses import replace

from tastebridge.core import Choice, Config, Context, Dataset, Method, Side, choose
from tastebridge.plugins.methods.wrapper import Wrapper


class PlainConfig(Config):
    model: Choice[Method] = choose("auto")


class Plain(Wrapper):
    name = "plain"
    config: PlainConfig

    @property
    def predicts_ratings(self) -> bool:
        return (self.inner if "inner" in vars(self) else self.config.model.build()).predicts_ratings

    def check(self, data: Dataset) -> None:
        self.config.model.build().check(_without_extras(data))

    def fit(self, data: Dataset, context: Context) -> None:
        self.inner = context.fit(self.config.model, _without_extras(data))

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.inner.fold_in(_without_extras(history), side, context)


def _without_extras(data: Dataset) -> Dataset:
    return Dataset(replace(data.target, criteria={}, criterion_scales={}), (), data.shared)
