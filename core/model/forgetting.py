"""A fitted model without some users: their ids, events, attributes, and whatever was learnt of them alone."""

from dataclasses import replace

import numpy as np

from tastebridge.core.base.arrays import Array
from tastebridge.core.data.amendments import ForgottenTest, remembered_links
from tastebridge.core.data.attribute_cells import blanked
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.ids import Ids
from tastebridge.core.model.model import Model
from tastebridge.core.model.multi_target import AnyModel, model_of
from tastebridge.core.scoring.erasure import Erasure


def without_users(model: AnyModel, are_forgotten: ForgottenTest) -> AnyModel | None:
    """None if it holds none of them. Where the domains share items, an id is taken out of each domain that has it."""
    every = {ids for target in model.targets.values() for ids in users_by_domain(target)}
    rows = {ids: np.flatnonzero(are_forgotten(ids.names)) for ids in every}
    if not any(map(len, rows.values())) and not linked_ids(model, are_forgotten):
        return None
    kept = {ids: Ids(blanked(ids.names, own), None, (*ids.unknown, *own.tolist())) for ids, own in rows.items()}
    made: dict[int, Array] = {}

    def erased(target: Model) -> Model:
        predictor, labels, by_domain = target.predictor, target.labels, users_by_domain(target)
        erasure = Erasure([rows[ids] for ids in by_domain], predictor.data.domains, made)
        first, *sources = (erasure.rows(domain, place) for place, domain in enumerate(predictor.data.domains))
        predictor = erasure.inside(predictor, data=Dataset(first, tuple(sources), predictor.data.shared))
        if predictor.data.shared == "users":
            labels = replace(
                labels, links=tuple(links and remembered_links(links, are_forgotten) for links in labels.links)
            )
        else:
            labels = replace(labels, sources=tuple(kept[ids] for ids in labels.sources))
        return replace(target, predictor=predictor, labels=replace(labels, users=kept[labels.users]))

    return model_of([*map(erased, model.targets.values())])


def linked_ids(model: AnyModel, are_forgotten: ForgottenTest) -> list[tuple[str, str, str]]:
    """For each id that one of these users has in a source with links: the source's name, that id, and the user."""
    return [
        (name, own, links[own])
        for name, links in user_links(model).items()
        for own in links.keys() - remembered_links(links, are_forgotten)
    ]


def user_links(model: AnyModel) -> dict[str, dict[str, str]]:
    """By name, the links of each source that has ids of its own for users."""
    target = next(iter(model.targets.values()))
    if target.predictor.data.shared != "users":
        return {}
    sources = zip(target.predictor.data.names[1:], target.labels.links, strict=False)
    return {name: links for name, links in sources if links is not None}


def users_by_domain(model: Model) -> list[Ids]:
    data, labels = model.predictor.data, model.labels
    return [labels.users] * len(data.domains) if data.shared == "users" else [labels.users, *labels.sources]
