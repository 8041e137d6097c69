"""How users weigh the criteria and how items do on them, as tables by name."""

import logging
from typing import Any

import numpy as np

from tastebridge.core.base.arrays import Floats, Rows
from tastebridge.core.base.errors import TastebridgeError, UnsupportedError
from tastebridge.core.base.table import Table, TwoDecimals, cells
from tastebridge.core.data.ids import Ids
from tastebridge.core.model.criteria import criterion_names
from tastebridge.core.stages.predictor import Predictor

GAIN_NOTE = (
    "`gain` is how much higher the overall rating would be with that criterion at the top of its scale, going by how "
    "raters' overall ratings follow their criteria. That is an association, and no proof of what a change would cause."
)
log = logging.getLogger("tastebridge")


def user_weights(predictor: Predictor, names: list[str], users: Rows) -> Table:
    """A row per user, with a column per criterion: the weights that the method uses."""
    columns = zip(criterion_names(predictor), predictor.criteria.weights(users).T, strict=True)
    return Table({"user": names} | {f"{name}_weight" if name == "user" else name: cells(own) for name, own in columns})


def population_weights(predictor: Predictor) -> Table:
    names = criterion_names(predictor)
    figures = map(cells, predictor.criteria.population)
    return Table({"criterion": names, **dict(zip(("weight", "low", "high"), figures, strict=True))})


def weight_intervals(predictor: Predictor, names: list[str], users: Rows) -> Table:
    """A row per user and criterion. The user's figures are blank for a criterion that they have never rated."""
    criteria = criterion_names(predictor)
    weights, intervals = predictor.criteria.weights(users), predictor.method.criterion_intervals()
    everyone = np.broadcast_to(predictor.criteria.population[0], weights.shape)
    stored = predictor.criterion_counts  # A model from 0.1 has none.
    counts = np.where(users[:, None] < 0, 0, np.full(weights.shape, -1) if stored is None else stored[users])
    if intervals is None:
        log.info("These weights have no intervals: their method gives none, or the model is from an older release.")
    low, high = np.full((2, *weights.shape), np.nan) if intervals is None else intervals[users].transpose(2, 0, 1)
    weights, low, high = np.where(counts == 0, np.nan, [weights, low, high])
    differs = np.select([np.isnan(low), low > everyone + 1e-6, high < everyone - 1e-6], [0, 1, 2], 3)
    return Table(
        {
            "user": [name for name in names for _ in criteria],
            "criterion": criteria * len(names),
            "ratings": [None if count < 0 else count for count in counts.ravel().tolist()],
            **_rounded(weight=weights, low=low, high=high, everyone=everyone),
            "differs": [(None, "higher", "lower", "no")[kind] for kind in differs.ravel().tolist()],
        }
    )


def weights_as_text(intervals: Table) -> Table:
    """`weight_intervals` for reading: a row per user, with cells such as `0.71* (0.55-0.86) n=24`."""
    rows: dict[str, dict[str, str]] = {}
    for row in intervals:
        text = "not rated" if row["weight"] is None else f"{row['weight']:.2f}"
        if row["differs"]:
            text += f"{' ' if row['differs'] == 'no' else '*'} ({row['low']:.2f}-{row['high']:.2f})"
        name = "user_weight" if row["criterion"] == "user" else row["criterion"]
        rows.setdefault(row["user"], {"user": row["user"]})[name] = text + (
            f" n={row['ratings']}" if row["ratings"] else ""
        )
    if any(intervals["differs"]):
        log.info("Each weight has its 95% interval and its number of ratings. With *, it differs from everyone's.")
    return Table.of(rows.values())


def item_criteria(predictor: Predictor, ids: Ids, asked: list[int] | None) -> Table:
    """A row per item and criterion, the greatest `gain` first. By default the items are all those of the fit.

    gain = the criterion's weight among the item's raters * (the top of its scale - its rating), on the overall's scale.
    """
    names, stored = criterion_names(predictor), predictor.criteria.of_items
    if stored is None:
        raise UnsupportedError("this model does not hold its items' criterion ratings: fit it again, with --criteria")
    items = np.arange(len(stored.counts)) if asked is None else np.array(asked, int)
    if predictor.has_new_items or (items >= len(stored.counts)).any():
        raise TastebridgeError("the ratings of criteria are kept for the items of the fit, not for new items")
    (bottom, top), counts, is_rated = stored.scales.T, stored.counts[items], stored.counts > 0
    middle, margins = np.where(counts > 0, stored.ratings[items], np.nan), stored.margins[items]
    rating, low, high = np.clip([middle, middle - margins, middle + margins], bottom, top)
    weight = np.where(counts > 0, stored.weights[items] * predictor.criteria.rescalings[0], np.nan)
    typical = np.broadcast_to((stored.ratings * is_rated).sum(axis=0) / is_rated.sum(axis=0), rating.shape)
    figures = {"rating": rating, "low": low, "high": high, "typical": typical, "weight": weight}
    figures |= {"gain": weight * (top - rating), "gain_low": weight * (top - high), "gain_high": weight * (top - low)}
    order = np.argsort(-figures["gain"], axis=1, kind="stable")
    rows = items.repeat(len(names)).tolist()
    log.info(GAIN_NOTE)
    return Table(
        {
            "item": [ids.names[row] for row in rows],
            **({"title": [ids.titles[row] for row in rows]} if ids.titles else {}),
            "criterion": [names[place] for place in order.ravel().tolist()],
            "ratings": np.take_along_axis(counts, order, 1).ravel().tolist(),
            **_rounded(**{name: np.take_along_axis(figure, order, 1) for name, figure in figures.items()}),
        }
    )


def _rounded(**figures: Floats) -> dict[str, list[Any]]:
    return {name: TwoDecimals(cells(table.astype(np.float64).round(2).ravel())) for name, table in figures.items()}
