"""What requests and responses hold, and the limits on them."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, model_validator

from tastebridge.core.base.config import Config, invalid

MAX_BODY_BYTES = 1_000_000
MAX_N = 1000
MAX_USERS = 1000
MAX_ROWS = 10_000
"""Of pairs or of a history in a request, and of users times `n` in a response."""
MAX_SCORED = 1_000_000
MAX_EXPLAINED = 100
"""Users whose answers one request may have explained."""

Id = Annotated[str, Field(min_length=1, max_length=1000)]
Target = Annotated[Id | None, Field(description="The domain to answer in; needed if the model has several targets")]


class RequestModel(Config):
    model_config = ConfigDict(defer_build=False)  # Deferred, FastAPI's first use of each would print a warning.


class ListOptions(RequestModel):
    user: Id | None = None
    n: int = Field(default=10, ge=1, le=MAX_N, description="Items per user")
    allow: list[Id] | None = Field(default=None, fail_fast=True, description="The only items to recommend")
    deny: list[Id] | None = Field(default=None, fail_fast=True, description="Items never to recommend")
    candidates: list[Id] | None = Field(default=None, fail_fast=True, description="The items to rank; each is scored")
    domain: Target = None
    own_items: bool = Field(default=False, description="Where domains share items, only those that this one has")
    repeats: bool = Field(default=False, description="Keep the items that the user has had")
    explain: bool = False


class ListQuery(ListOptions):
    user: Id


class RatedItem(RequestModel):
    item: Id
    rating: float | None = Field(default=None, description="Without one, the item counts as liked")
    domain: str | None = Field(default=None, description="The item's domain; needed if two have this id")
    time: StrictFloat | Id | None = Field(
        default=None, description="An ISO 8601 date, or a number such as seconds since 1970"
    )
    event: Id | None = Field(default=None, description="One of the model's event types; by default the goal")
    count: float | None = Field(default=None, ge=0, description="How many plays, units or hours; by default 1")


class ListRequest(ListOptions):
    """Give one of `user`, `users` and `history`, or a `user` with a `history` that adds to their stored events."""

    users: list[Id] | None = Field(default=None, fail_fast=True, max_length=MAX_USERS)
    history: list[RatedItem] | None = Field(default=None, max_length=MAX_ROWS, fail_fast=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.users is None) == (self.user is None and self.history is None):
            raise invalid("give one of user, users and history, or a user with a history")
        if len(self.users or ()) * self.n > MAX_ROWS:
            raise invalid(f"users times n is past the limit of {MAX_ROWS:,}")
        if len(self.users or ()) * len(self.candidates or ()) > MAX_SCORED:
            raise invalid(f"users times candidates is past the limit of {MAX_SCORED:,}")
        _limit_explained(self.explain, self.users or [])
        return self


class Pair(RequestModel):
    user: Id
    item: Id


class PredictionRequest(RequestModel):
    pairs: list[Pair] = Field(max_length=MAX_ROWS, fail_fast=True)
    domain: Target = None
    explain: bool = False
    interval: float | None = Field(default=None, gt=0, lt=1, description="A share, such as 0.8: adds `low` and `high`")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _limit_explained(self.explain, [pair.user for pair in self.pairs])
        return self


def _limit_explained(explain: bool, users: list[str]) -> None:
    if explain and len(set(users)) > MAX_EXPLAINED:
        raise invalid(f"explain is limited to {MAX_EXPLAINED} users in a request")


class WeightsQuery(RequestModel):
    user: Id | None = Field(default=None, description="Without one, the population's weights")
    domain: Target = None


class SearchQuery(RequestModel):
    search: str = Field(default="", max_length=1000, description="Part of an id or title, in any case")
    n: int = Field(default=20, ge=1, le=MAX_N)
    domain: Target = None


class ItemSearchQuery(SearchQuery):
    domain: str | None = Field(default=None, description="Any domain, a source too; by default the only target")


class ScoredItem(BaseModel):
    """With `explain`, a model with criteria adds `<criterion>_rating` and `<criterion>_contribution`."""

    model_config = ConfigDict(extra="allow")
    item: str
    rating: float | None = Field(description="On the target's scale, or null if it has none")
    score: float | None = Field(description="What lists are ordered by")
    basis: Literal["warm", "cold", "fallback"]
    title: str | None = None
    because: str | None = None


class PredictedPair(ScoredItem):
    user: str
    low: float | None = None
    high: float | None = None


class VersionedResponse(BaseModel):
    deployment: str
    version: int


class UserList(BaseModel):
    user: str | None = Field(description="Null for a history")
    items: list[ScoredItem]


class ListResponse(UserList, VersionedResponse):
    pass


class ListsResponse(VersionedResponse):
    lists: list[UserList]


class PredictionsResponse(VersionedResponse):
    predictions: list[PredictedPair]


class WeightsResponse(VersionedResponse):
    user: str | None
    weights: dict[str, float]


class DomainSummary(BaseModel):
    name: str
    users: int
    items: int
    scale: tuple[float, float] | None
    criteria: list[str]


class DeploymentSummary(VersionedResponse):
    method: str
    started: str
    users: int
    shared: Literal["users", "items"]
    domains: list[DomainSummary]
    targets: list[str] = Field(description="The domains that it recommends in")
    criteria: list[str]


class SearchResult(BaseModel):
    id: str
    title: str


class SearchResponse(VersionedResponse):
    matches: list[SearchResult]


class ErrorResponse(BaseModel):
    detail: str
