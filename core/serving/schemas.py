"""What requests and responses hold, and the limits on them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tastebridge.core.config import Config, invalid

MAX_BODY_BYTES = 1_000_000
MAX_N = 1000
MAX_USERS = 1000
MAX_ROWS = 10_000
"""Of pairs or of a history in a request, and of users times `n` in a response."""
MAX_EXPLAINED = 100
"""Users whose answers one request may have explained."""

Id = Annotated[str, Field(min_length=1, max_length=1000)]
Ids = Annotated[list[Id], Field(fail_fast=True)]


class ListOptions(Config):
    user: Id | None = None
    n: int = Field(default=10, ge=1, le=MAX_N, description="Items per user")
    allow: Ids | None = Field(default=None, description="The only items to recommend")
    deny: Ids | None = Field(default=None, description="Items never to recommend")
    explain: bool = False


class ListQuery(ListOptions):
    user: Id


class RatedItem(Config):
    item: Id
    rating: float | None = Field(default=None, description="Without one, the item counts as liked")
    domain: str | None = Field(default=None, description="`target`, `source`, `source2`...; needed if two have this id")


class ListRequest(ListOptions):
    """Give one of `user`, `users` and `history`."""

    users: Ids | None = Field(default=None, max_length=MAX_USERS)
    history: list[RatedItem] | None = Field(default=None, max_length=MAX_ROWS, fail_fast=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.user, self.users, self.history].count(None) != 2:
            raise invalid("give one of user, users and history")
        if len(self.users or ()) * self.n > MAX_ROWS:
            raise invalid(f"users times n is past the limit of {MAX_ROWS:,}")
        _limit_explained(self.explain, self.users or [])
        return self


class Pair(Config):
    user: Id
    item: Id


class PredictionRequest(Config):
    pairs: list[Pair] = Field(max_length=MAX_ROWS, fail_fast=True)
    explain: bool = False
    interval: float | None = Field(default=None, gt=0, lt=1, description="A share, such as 0.8: adds `low` and `high`")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _limit_explained(self.explain, [pair.user for pair in self.pairs])
        return self


def _limit_explained(explain: bool, users: list[str]) -> None:
    if explain and len(set(users)) > MAX_EXPLAINED:
        raise invalid(f"explain is limited to {MAX_EXPLAINED} users in a request")


class WeightsQuery(Config):
    user: Id | None = Field(default=None, description="Without one, the population's weights")


class Search(Config):
    search: str = Field(default="", max_length=1000, description="Part of an id or title, in any case")
    n: int = Field(default=20, ge=1, le=MAX_N)


class ItemSearch(Search):
    domain: str = "target"


class Answer(BaseModel):
    """With `explain`, a model with criteria adds `<criterion>_rating` and `<criterion>_contribution`."""

    model_config = ConfigDict(extra="allow")
    item: str
    rating: float | None = Field(description="On the target's scale, or null if it has none")
    score: float | None = Field(description="What lists are ordered by")
    basis: Literal["warm", "cold", "fallback"]
    title: str | None = None
    because: str | None = None


class Prediction(Answer):
    user: str
    low: float | None = None
    high: float | None = None


class Versioned(BaseModel):
    deployment: str
    version: int


class Listed(BaseModel):
    user: str | None = Field(description="Null for a history")
    items: list[Answer]


class OneList(Listed, Versioned):
    pass


class Lists(Versioned):
    lists: list[Listed]


class Predictions(Versioned):
    predictions: list[Prediction]


class Weights(Versioned):
    user: str | None
    weights: dict[str, float]


class Domain(BaseModel):
    name: str
    items: int
    scale: tuple[float, float] | None


class Description(Versioned):
    method: str
    started: str
    users: int
    shared: Literal["users", "items"]
    domains: list[Domain]
    criteria: list[str]


class Match(BaseModel):
    id: str
    title: str


class Matches(Versioned):
    matches: list[Match]


class Problem(BaseModel):
    detail: str
