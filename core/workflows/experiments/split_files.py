"""A split as CSV files, with the registry entries that read them back as a published split."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tastebridge.core.base import defaults
from tastebridge.core.base.arrays import Array, Floats, Mask
from tastebridge.core.base.context import spans
from tastebridge.core.base.table import Table
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.dataset import Dataset
from tastebridge.core.data.events import SIDES, Events, Side, other
from tastebridge.core.data.ids import Labels
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.data.saving import write_rows
from tastebridge.core.stages.evaluation.fold import Fold

Entry = dict[str, Any]
Names = dict[Side, Array]
"""The id of each row number."""
_ROWS_AT_ONCE = 1 << 17
_PLAIN_CSV = {"header": True, "separator": ",", "encoding": "utf-8"}


def write_columns(path: Path, columns: Mapping[str, Array]) -> None:
    def tables() -> Iterator[Table]:
        for span in spans(len(next(iter(columns.values()))), _ROWS_AT_ONCE) or [slice(0)]:
            yield Table({name: _cells(column[span]) for name, column in columns.items()})

    path.parent.mkdir(parents=True, exist_ok=True)
    write_rows(tables(), path)


def _cells(column: Array) -> list[Any]:
    """Numbers with the fewest digits that read back exactly, and a blank for NaN."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    distinct, places = np.unique(column, return_inverse=True)
    numbers = (float(str(number)) for number in distinct)
    cells = [None if number != number else int(number) if number.is_integer() else number for number in numbers]
    return [cells[place] for place in places.tolist()]


def names_in(data: Dataset, labels: Labels, domain: int = 0) -> Names:
    own = labels.sources[domain - 1] if domain else labels.of(other(data.shared))
    ids = {data.shared: labels.of(data.shared), other(data.shared): own}
    return {side: np.array(ids[side].names, object) for side in SIDES}


def model_names(fold: Fold, labels: Labels, domain: int = 0) -> Names:
    """For the rows of the model, which lacks whoever is only in the test."""
    return {side: ids[fold.model_rows(side, domain) >= 0] for side, ids in names_in(fold.data, labels, domain).items()}


class SplitFiles:
    """Writes the splits of one dataset into a folder. Paths in the entries start there."""

    def __init__(self, data: Dataset, labels: Labels, folder: Path) -> None:
        self._data, self._labels, self._folder = data, labels, folder
        self._attributes = [self._attribute_entries(place) for place in range(len(data.domains))]
        self._whole_sources: list[Entry] = []

    def write(self, fold: Fold, name: str) -> tuple[Entry, Entry | None]:
        """The dataset that the model was given, and the evaluator of the rest, if a published split can be that."""
        data, split = self._data, fold.split
        dataset: Entry = {"target": self._learnt(fold, 0, f"{name}/train.csv"), "shared": data.shared}
        if data.sources:
            dataset["source"] = self._sources(fold, name)
        if goal := data.target.events.goal:
            dataset["goal"] = list(goal)
        for place, domain in enumerate(fold.history.domains if fold.history else ()):
            path = f"{name}/history-{place}.csv" if place else f"{name}/history.csv"
            self._events(domain.events, model_names(fold, self._labels, place), path)

        held_out = {"test": fold.test_events, "withheld": _withheld(fold)}
        if split.validation is not None:
            held_out["validation"] = data.target.take(split.validation)
        evaluator, names = dict[str, Any](name=defaults.PUBLISHED_EVALUATOR), names_in(data, self._labels)
        for part, events in held_out.items():
            if len(events):
                # Withheld rows may be from any time, and no model learns when.
                timed = replace(events, times=None if part == "withheld" else fold.times_for_model(events))
                evaluator[part] = self._events(timed, names, f"{name}/{part}.csv")
        if split.negatives is not None:
            write_columns(self._folder / name / "negatives.csv", _negatives(fold, names))
            evaluator["negatives_from"] = {
                "path": f"{name}/negatives.csv",
                "layout": "rows",
                "missing_ids": [],
                **_PLAIN_CSV,
            }
        if split.candidates is not None:
            evaluator["items"] = "new"
        return dataset, evaluator if _can_be_published(fold) else None

    def _sources(self, fold: Fold, name: str) -> list[Entry]:
        """Sources that no split cuts, and that keep no times, are written once."""
        is_whole = fold.split.cut is None and fold.timing is None
        if is_whole and self._whole_sources:
            return self._whole_sources
        folder = "" if is_whole else f"{name}/"
        places = range(1, len(self._data.domains))
        entries = [self._learnt(fold, place, f"{folder}source-{place}.csv") for place in places]
        if is_whole:
            self._whole_sources = entries
        return entries

    def _learnt(self, fold: Fold, place: int, path: str) -> Entry:
        events = fold.training.domains[place].events
        entry = self._events(events, model_names(fold, self._labels, place), path) | self._attributes[place]
        return entry | ({"name": events.name} if events.name else {})

    def _events(self, events: Events, names: Names, path: str) -> Entry:
        roles = {
            "user": names["users"][events.users],
            "item": names["items"][events.items],
            "rating": events.values,
            "time": events.times,
            "event": None if events.types is None else np.array(events.type_names, object)[events.types],
            "count": events.quantities,
        }
        criteria = {name: f"criterion {name}" if name in RatingsFile.roles else name for name in events.criteria}
        columns = {role: column for role, column in roles.items() if column is not None}
        write_columns(self._folder / path, columns | {criteria[name]: each for name, each in events.criteria.items()})
        # Nothing is left to detection, which could read a part otherwise than it did the whole.
        entry: Entry = {"path": path, **_PLAIN_CSV, "layout": "rows", "missing_ids": []}
        entry["columns"] = {role: role if role in columns else None for role in roles}
        optional = {
            "criteria": criteria,
            "scale": list(events.declared_scale or ()),
            "criterion_scales": {name: list(scale) for name, scale in events.criterion_scales.items()},
            "unrated": [""] if events.values is not None and np.isnan(events.values).any() else [],
        }
        return entry | {key: value for key, value in optional.items() if value}

    def _attribute_entries(self, place: int) -> Entry:
        entries = {}
        for side, ids in names_in(self._data, self._labels, place).items():
            if table := self._data.domains[place].attributes(side):
                role, path = side[:-1], f"source-{place}-{side}.csv" if place else f"{side}.csv"
                columns = {role: ids} | {name: _attribute_cells(table, name) for name in table.codes}
                write_columns(self._folder / path, {name: column[table.listed] for name, column in columns.items()})
                kinds = {name: table.kind(name) for name in table.codes}
                entries[f"{role}_attributes"] = {"path": path, **_PLAIN_CSV, "columns": {role: 1}, "kinds": kinds}
        return entries


def _attribute_cells(table: Attributes, name: str) -> Array:
    if table.kind(name) != "vector":
        return np.array([*table.levels[name], ""], object)[table.codes[name]]
    vectors: Floats = table.vectors(name)
    cells = np.array([f"[{', '.join(map(str, vector))}]" for vector in vectors], object)
    return np.where(table.codes[name] == BLANK, "", cells)


def _negatives(fold: Fold, names: Names) -> dict[str, Array]:
    """A row per negative. Where each test item has its own, `user` is `(user,test item)`."""
    lists, owners, target = fold.split.negatives, names["users"], fold.data.target
    assert lists is not None
    if fold.split.row_negatives is not None:
        rows = np.flatnonzero(fold.split.test)
        lists = fold.split.row_negatives.take_rows(rows)
        owners = "(" + names["users"][target.users[rows]] + "," + names["items"][target.items[rows]] + ")"
    return {"user": owners[lists.rows], "item": names["items"][lists.columns]}


def _withheld(fold: Fold) -> Events:
    """The target's events that are in no other part. With them, the files have every user of the dataset."""
    split, target, events = fold.split, fold.data.target, fold.data.target.events
    used = split.train | split.test | (False if split.validation is None else split.validation)
    is_aside: Mask = np.isin(events.pair_keys(), target.pair_keys()[~used]) & events.is_goal
    is_tested = (fold.test.counts("users") > 0)[events.users]
    if split.cut is not None:
        # A withheld item is no candidate for its user, and what happens after the test must not narrow those.
        is_aside &= ~is_tested
    return events.take(is_aside | (~is_tested & (fold.model_rows("users") < 0)[events.users]))


def _can_be_published(fold: Fold) -> bool:
    """A published split hands over no history, tests no training pair, and ranks all items or the new ones."""
    split, target = fold.split, fold.data.target
    if split.asked is not None or (split.train & split.test).any():
        return False
    if split.candidates is None:
        return True
    others = np.ones(len(target), bool) if split.validation is None else ~split.validation
    new = (target.take(split.train).counts("items") == 0) & (target.take(others).counts("items") > 0)
    return np.array_equal(split.candidates, new)
