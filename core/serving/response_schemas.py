"""What responses hold, for the OpenAPI document."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Reason(BaseModel):
    kind: Literal["history", "recent", "own", "similar", "attribute", "note", "unexplained"]
    text: str
    item: str | None = Field(description="An item of the user's history")
    title: str | None
    domain: str | None
    rating: float | None = Field(description="What the user gave that item")
    events: list[str] | None = Field(description="The types of the user's events on that item, earliest first")
    attributes: list[str] | None = Field(description="Those that the reason rests on, such as `genre: jazz`")


class ScoredItem(BaseModel):
    """With `explain`, a model with criteria adds `<criterion>_rating` and `<criterion>_contribution`."""

    model_config = ConfigDict(extra="allow")
    item: str
    rating: float | None = Field(description="On the target's scale, or null if it has none")
    score: float | None = Field(description="What lists are ordered by")
    basis: Literal["warm", "cold", "attributes", "fallback"]
    title: str | None = None
    because: str | None = None
    reasons: list[Reason] | None = None
    status: Literal["unseen", "seen", "unknown"] | None = Field(default=None, description="Of a candidate")
    history: Literal["complete", "partial"] | None = Field(
        default=None, description="Of a model fitted on a sample of users. If partial, the user may have had the item"
    )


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


class SimilarItem(BaseModel):
    item: str
    score: float
    title: str | None = None


class SimilarResponse(VersionedResponse):
    item: str
    items: list[SimilarItem]


class AudienceMember(BaseModel):
    model_config = ConfigDict(extra="allow")
    user: str
    rating: float | None
    score: float = Field(description="Standard deviations above the user's scores for typical items")
    basis: Literal["warm", "cold", "attributes", "fallback"]
    because: str | None = None
    reasons: list[Reason] | None = None


class AudienceResponse(VersionedResponse):
    item: str
    users: list[AudienceMember]


class Embedding(BaseModel):
    item: str | None = None
    user: str | None = None
    title: str | None = None
    vector: list[float]
    offset: float | None = None


class VectorsResponse(VersionedResponse):
    total: int
    vectors: list[Embedding]


class CriterionWeight(BaseModel):
    criterion: str
    weight: float | None = Field(description="Null if the user has never rated the criterion")
    low: float | None = Field(description="With `high`, a 95% interval")
    high: float | None
    ratings: int | None = Field(default=None, description="How often the user has rated the criterion")
    everyone: float | None = None
    differs: Literal["higher", "lower", "no"] | None = Field(default=None, description="From everyone's weight")


class WeightsResponse(VersionedResponse):
    user: str | None
    weights: dict[str, float] = Field(description="Those in use: everyone's stand in for any that the user lacks")
    criteria: list[CriterionWeight]


class ItemCriterion(BaseModel):
    criterion: str
    ratings: int
    rating: float | None = Field(description="What the average user would give; null without ratings")
    low: float | None = Field(description="With `high`, a 95% interval")
    high: float | None
    typical: float = Field(description="The mean `rating` of all items")
    weight: float | None = Field(description="The points of overall rating that go with a point of this criterion")
    gain: float | None = Field(description="The same for all the points up to the top of its scale")
    gain_low: float | None
    gain_high: float | None


class CriteriaResponse(VersionedResponse):
    item: str
    title: str | None
    criteria: list[ItemCriterion] = Field(description="The greatest `gain` first")
    note: str


class AttributeSummary(BaseModel):
    name: str
    kind: Literal["category", "tags", "number", "date", "text"]
    values: list[str] = Field(description="The commonest categories or tags among the items on offer")
    more_values: bool


class DomainSummary(BaseModel):
    name: str
    label: str | None = Field(description="For people: the name that it was given, or else its file's")
    users: int
    items: int
    scale: tuple[float, float] | None
    step: float | None = Field(description="Between one rating and the next, if there are at most 100 such steps")
    feedback: Literal["ratings", "counts", "events"]
    criteria: list[str]
    offered: int = Field(description="The items that the deployment's filters leave; 0 in a source")
    attributes: list[AttributeSummary] = Field(description="Of a target's items, for conditions and limits")
    similar: bool = Field(description="Whether similar items can be listed in it")
    history_domains: list[str] = Field(description="Those whose ratings in a history change its lists")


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


class EventsResponse(VersionedResponse):
    added: int
    duplicates: int = Field(description="Events whose ids were stored already")
    forgotten: int = Field(description="Events of forgotten users, which are dropped")


class ForgetResponse(BaseModel):
    versions: int = Field(description="Stored versions that held any of the users")
    events: int = Field(description="Stored events that were deleted")
    unknown: list[str] = Field(description="Ids that the store did not hold, which may be misspelt")


class ErrorResponse(BaseModel):
    detail: str
