"""A published split: the dataset's target is the training part, and the test part is a file."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from tastebridge.core import Context, Dataset, Evaluator, EvaluatorConfig, OneOrMore, RatingsFile, Split


class FixedConfig(EvaluatorConfig):
    test: RatingsFile = Field(description="The test rows")
    withheld: OneOrMore[RatingsFile] = Field(
        (), description="Rows that are neither learnt, tested nor used as negatives"
    )


class Fixed(Evaluator):
    name = "fixed"
    config: FixedConfig

    def held_out_files(self) -> Sequence[RatingsFile]:
        return (self.config.test, *self.config.withheld)

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        assert data.target.parts is not None, "the engine marks the rows of held_out_files"
        yield Split(data.target.parts == 0, data.target.parts == 1)
