"""A published split: the dataset's target is the training part, and the test part is a file."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from tastebridge.core import (
    Context,
    Dataset,
    Evaluator,
    EvaluatorConfig,
    Mask,
    OneOrMore,
    RatingsFile,
    Side,
    Split,
    TastebridgeError,
)

_TRAIN, _TEST, _VALIDATION = range(3)


class FixedConfig(EvaluatorConfig):
    test: RatingsFile = Field(description="The test rows")
    validation: RatingsFile | None = Field(None, description="Withheld rows on which tuning scores its candidates")
    withheld: OneOrMore[RatingsFile] = Field(
        (), description="Rows that are neither learnt, tested nor used as negatives"
    )
    items: Literal["all", "new"] = Field(
        "all", description="`new` ranks only the items of `test` and `withheld` that have no training rows"
    )


class Fixed(Evaluator):
    """A pair that is in several parts counts in the first of: training, test, validation, withheld."""

    name = "fixed"
    config: FixedConfig

    def held_out_files(self) -> Sequence[RatingsFile]:
        return (self.config.test, *filter(None, [self.config.validation]), *self.config.withheld)

    def splits(self, data: Dataset, context: Context) -> Iterator[Split]:
        target, parts = data.target, data.target.parts
        assert parts is not None, "the engine marks the rows of held_out_files"
        train, validation = parts == _TRAIN, (parts == _VALIDATION) & bool(self.config.validation)
        if self.config.validation and not validation.any():
            raise TastebridgeError(f"every row of {self.config.validation.origin} is a training or test row too")
        self._require_known_ids(data, train, self.config.test, parts == _TEST)
        if self.config.validation:
            self._require_known_ids(data, train, self.config.validation, validation)
        candidates = None
        if self.config.items == "new":
            candidates = (target.take(train).counts("items") == 0) & (target.take(~validation).counts("items") > 0)
            if not candidates[target.items[parts == _TEST]].all():
                raise TastebridgeError("with `items: new` no test item may have training rows, but some have")
        yield Split(train, parts == _TEST, candidates=candidates, validation=validation if validation.any() else None)

    def _require_known_ids(self, data: Dataset, train: Mask, file: RatingsFile, rows: Mask) -> None:
        """A file whose ids are spelt otherwise than in training would measure nothing but the fallback."""
        training = data.with_target(data.target.take(train))
        sides: tuple[Side, ...] = ("users",) if self.config.items == "new" else ("users", "items")
        for side in sides:
            if rows.any() and not training.known(side)[data.target.rows_of(side)[rows]].any():
                raise TastebridgeError(
                    f"none of the {side} of {file.origin} has a training row, a source's row or attributes: "
                    "are its columns in another order, or its ids spelt otherwise, such as 7.0 for 7?"
                )
