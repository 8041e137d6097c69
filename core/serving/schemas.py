"""What requests hold, and the limits on them."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StrictFloat, model_validator

from tastebridge.core.base import defaults
from tastebridge.core.base.config import Config, invalid

MAX_BODY_BYTES = 1_000_000
MAX_N = 1000
MAX_USERS = 1000
MAX_ROWS = 10_000
"""Of pairs or of a history in a request, and of users times `n` in a response."""
MAX_SCORED = 1_000_000
MAX_RULES = 20
MAX_CRITERIA = 64
MAX_ATTRIBUTES = 1000
MAX_EVENTS = 5000
MAX_EXPLAINED = 100
"""Users whose answers one request may have explained."""

Id = Annotated[str, Field(min_length=1, max_length=1000)]
Target = Annotated[Id | None, Field(description="The domain to answer in; needed if the model has several targets")]
Rules = Annotated[list[Id] | None, Field(max_length=MAX_RULES, fail_fast=True)]


class RequestModel(Config):
    model_config = ConfigDict(defer_build=False)  # Deferred, FastAPI's first use of each would print a warning.


class ListRules(RequestModel):
    """What any list of items can be asked with."""

    allow: list[Id] | None = Field(default=None, fail_fast=True, description="The only items to recommend")
    deny: list[Id] | None = Field(default=None, fail_fast=True, description="Items never to recommend")
    domain: Target = None
    own_items: bool = Field(default=False, description="Where domains share items, only those that this one has")
    where: Rules = Field(default=None, description="Conditions on attributes, such as `genre=jazz` and `price<20`")
    at_most: Rules = Field(default=None, description="Limits such as `2:artist`")
    diversity: float = Field(default=0, ge=0, le=1, description="How much score to give up for variety")


class ListOptions(ListRules):
    user: Id | None = None
    n: int | None = Field(default=None, ge=1, le=MAX_N, description="Items per user: 10, or all the candidates")
    candidates: list[Id] | None = Field(default=None, fail_fast=True, description="The items to rank, and to list")
    by: Literal["score", "rating"] = "score"
    repeats: bool = Field(default=False, description="Keep the items that the user has had")
    explain: bool = False

    @property
    def length(self) -> int:
        """The most items that a list can have."""
        return self.n or (defaults.LIST_LENGTH if self.candidates is None else len(self.candidates))

    @model_validator(mode="after")
    def _limit_length(self) -> Self:
        if self.length > MAX_N:
            raise invalid(f"a list is limited to {MAX_N:,} items: give `n`, or fewer candidates")
        return self


class ListQuery(ListOptions):
    """Give a `user`, or `prefer` alone for a stranger."""

    prefer: list[Id] | None = Field(
        default=None, max_length=MAX_CRITERIA, fail_fast=True, description="Criteria that matter, such as `service=3`"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.user is None and self.prefer is None:
            raise invalid("give a `user`, or for a stranger what they `prefer`")
        return self


class RatedItem(RequestModel):
    item: Id
    rating: float | None = Field(default=None, description="Without one, the item counts as liked")
    domain: str | None = Field(default=None, description="The item's domain; needed if two have this id")
    time: StrictFloat | Id | None = Field(
        default=None, description="An ISO 8601 date, or a number such as seconds since 1970"
    )
    event: Id | None = Field(default=None, description="One of the model's event types; by default the goal")
    count: float | None = Field(default=None, ge=0, description="How many plays, units or hours; by default 1")


class NewEvent(RatedItem):
    user: Id
    id: Id | None = Field(default=None, description="An event whose id is stored already counts once")
    rating: StrictFloat | None = None  # Otherwise `true`, meant as a like, would be stored as the rating 1.
    domain: Id | None = Field(default=None, description="Where it happened, if its item cannot tell")
    time: StrictFloat | Id | None = Field(
        default=None, description="An ISO 8601 date, or seconds since 1970; by default the time at which it is stored"
    )
    criteria: dict[Id, StrictFloat | None] | None = Field(default=None, max_length=MAX_ATTRIBUTES)


class EventBatch(RequestModel):
    """All of the events are stored, or none."""

    events: list[NewEvent] = Field(max_length=MAX_EVENTS, fail_fast=True)
    domain: Id | None = Field(default=None, description="That of the events which name none")


class ForgetRequest(RequestModel):
    users: list[Id] = Field(min_length=1, max_length=MAX_USERS, fail_fast=True)


Cell = str | int | float | bool | None
AttributeValues = Annotated[dict[Id, Cell | list[Cell]], Field(max_length=MAX_ATTRIBUTES)]


class NewItem(RequestModel):
    item: Id
    attributes: AttributeValues


class ListRequest(ListOptions):
    """Give `user`, `users`, or a new user's `history` or `attributes`. Those two may also add to a `user`.

    `prefer` goes with any of them, and alone it asks for a stranger.
    """

    prefer: dict[Id, StrictFloat] | None = Field(
        default=None, max_length=MAX_CRITERIA, description="By criterion, how much it matters; only the ratios count"
    )
    users: list[Id] | None = Field(default=None, fail_fast=True, max_length=MAX_USERS)
    history: list[RatedItem] | None = Field(default=None, max_length=MAX_ROWS, fail_fast=True)
    attributes: AttributeValues | None = Field(default=None, description="The user's, by name")
    new_items: list[NewItem] | None = Field(
        default=None, min_length=1, max_length=MAX_N, fail_fast=True, description="Rank these in place of the catalogue"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_new = self.history is not None or self.attributes is not None
        is_stranger = self.prefer is not None and self.users is None and self.user is None
        if (self.users is None) == (self.user is None and not is_new and not is_stranger):
            raise invalid(
                "give one of user, users and history, or a user with a history; attributes count as a history"
            )
        if self.new_items and (is_new or len({each.item for each in self.new_items}) < len(self.new_items)):
            raise invalid("new_items must differ from each other, and cannot go with a history or a user's attributes")
        if len(self.users or ()) * self.length > MAX_ROWS:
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


def _limit_explained(explain: bool, users: Iterable[object]) -> None:
    if explain and len(set(users)) > MAX_EXPLAINED:
        raise invalid(f"explain is limited to {MAX_EXPLAINED} users in a request")


class SimilarQuery(ListRules):
    item: Id
    item_domain: Id | None = Field(default=None, description="The item's domain, if its id cannot tell")
    n: int = Field(default=defaults.LIST_LENGTH, ge=1, le=MAX_N)


class AudienceQuery(RequestModel):
    item: Id
    domain: Target = None
    n: int = Field(default=defaults.LIST_LENGTH, ge=1, le=MAX_ROWS)
    repeats: bool = Field(default=False, description="Keep the users who have had the item")
    explain: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        _limit_explained(self.explain, range(self.n))
        return self


class VectorsQuery(RequestModel):
    of: Literal["items", "users"] = "items"
    domain: Target = None
    offset: int = Field(default=0, ge=0, lt=2**31)
    n: int = Field(default=MAX_N, ge=1, le=MAX_N)


class WeightsQuery(RequestModel):
    user: Id | None = Field(default=None, description="Without one, the population's weights")
    domain: Target = None


class CriteriaQuery(RequestModel):
    item: Id
    domain: Target = None


class SearchQuery(RequestModel):
    search: str = Field(default="", max_length=1000, description="Words of a title or id, or parts of them")
    n: int = Field(default=20, ge=1, le=MAX_N)
    domain: Target = None


class ItemSearchQuery(SearchQuery):
    domain: str | None = Field(default=None, description="Any domain, a source too; by default the only target")
