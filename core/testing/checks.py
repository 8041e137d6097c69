"""The checks themselves. Each failure is a `ContractViolation` that names the check and what was seen."""

import contextlib
import copy
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tastebridge.core.base.blas import one_blas_thread
from tastebridge.core.base.catalog import COMMAND, Catalog, installed_catalog
from tastebridge.core.base.choice import Choice
from tastebridge.core.base.component import Component
from tastebridge.core.base.config import validate
from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import TastebridgeError, describe, unknown
from tastebridge.core.base.packing import fingerprint, pack, unpack
from tastebridge.core.base.table import Table
from tastebridge.core.data.reading import RatingsFile
from tastebridge.core.testing.exercises import EXERCISES
from tastebridge.core.testing.exercises.base import Exercise, Inputs, Output

SEED = 7


class ContractViolation(AssertionError):
    def __init__(self, check: str, problem: str) -> None:
        super().__init__(f"{check}: {problem}")
        self.check, self.problem = check, problem


def check_component(component: type[Component], /, **settings: object) -> None:
    """Raise an AssertionError unless the component, with these settings, keeps its stage's contract. For pytest."""
    _check(component, settings, installed_catalog())


def check_table(catalog: Catalog, names: tuple[str, ...], settings: Mapping[str, Any], context: Context) -> Table:
    """Check the components that have one of these names or origins, or all. A row each; `failed` names the check."""
    entries = {key: entry for key, entry in sorted(catalog.entries.items()) if key[0] != COMMAND}
    aliases = {key: {key[1], entry.origin.name} for key, entry in entries.items()}
    for name in set(names) - (known := set().union(*aliases.values())):
        raise TastebridgeError(unknown("component or origin", name, known))
    rows = []
    for key in context.track([key for key in entries if not names or aliases[key] & set(names)], "Checking"):
        row = {"stage": key[0], "name": key[1], "origin": entries[key].origin.name, "result": "passed"}
        try:
            _check(entries[key].provided, settings, catalog)
        except ContractViolation as violation:
            row |= {"result": "failed", "check": violation.check, "problem": violation.problem}
        rows.append(row)
    return Table.of(rows, ("stage", "name", "origin", "result", "check", "problem"))


def _check(component: type[Component], settings: Mapping[str, Any], catalog: Catalog) -> None:
    catalog, exercise = catalog.copy(component), EXERCISES[component.stage]
    with _as_check("settings"):
        fields = component.config_class().model_fields
        # The samples stand in for an evaluator's files, which are never opened.
        needed: dict[str, Any] = {key: "sample" for key, field in fields.items() if field.annotation is RatingsFile}
        needed |= {key: field.examples[0] for key, field in fields.items() if field.is_required() and field.examples}
        choice = Choice(component, validate(component.config_class(), needed | dict(settings), catalog=catalog))
    with _as_check("runs"):
        cases = exercise.cases(choice.build())
    with one_blas_thread(), _without_notes():
        for label, inputs in cases.items():
            try:
                _check_case(choice, exercise, inputs, catalog)
            except ContractViolation as violation:
                raise ContractViolation(
                    violation.check, f"{violation.problem} (sample: {label})"
                ) from violation.__cause__


def _check_case(choice: Choice[Component], exercise: Exercise, inputs: Inputs, catalog: Catalog) -> None:
    def fitted(given: Inputs, threads: int) -> Component:
        component = choice.build()
        exercise.fit(component, given, Context(SEED, threads))
        return component

    def answers(component: Component, given: Inputs, threads: int = 1) -> list[Output]:
        found = []
        for finding in exercise.findings(component, given, Context(SEED, threads)):
            if isinstance(finding, Output):
                found.append(_sound(finding))
            elif not finding.holds:
                raise ContractViolation("stage rules", finding.fault)
        return found

    given = copy.deepcopy(inputs)
    with _as_check("runs"):
        component = fitted(given, 1)
    with _as_check("save and load"):
        saved = copy.deepcopy(pack(component))
    with _as_check("runs"):
        first = answers(component, given)
    if fingerprint(given) != fingerprint(inputs):
        raise ContractViolation("inputs untouched", "it wrote to an array that it was given")
    with _as_check("same seed, same result"):
        _require_equal(first, answers(fitted(given, 3), given, 3), "between a run on one thread and a run on three")
    with _as_check("save and load"):
        _require_equal(first, answers(unpack(saved, catalog), given), "after loading")


def _sound(answer: Output) -> Output:
    value = answer.value
    if not isinstance(value, np.ndarray) or not np.issubdtype(value.dtype, answer.kind):
        found = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
        raise ContractViolation("shapes", f"{answer.name} is {found}, not a {answer.kind.__name__} array")
    if value.shape != answer.shape:
        raise ContractViolation("shapes", f"{answer.name} has shape {value.shape}, not {answer.shape}")
    blank = np.isnan(value)
    if np.isinf(value).any() or (blank.all() if answer.blanks else blank.any()):
        raise ContractViolation("finite values", f"{answer.name} holds NaN or infinity")
    return Output(answer.name, value.copy(), answer.shape)


def _require_equal(expected: list[Output], found: list[Output], when: str) -> None:
    for one, other in zip(expected, found, strict=True):
        if not np.array_equal(one.value, other.value, equal_nan=True):
            raise TastebridgeError(f"{one.name} differs {when}")


@contextlib.contextmanager
def _as_check(check: str) -> Iterator[None]:
    """Any error in the block fails this check; the first run's answers fail checks of their own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ContractViolation) and check == "runs":
            raise
        raise ContractViolation(
            check, error.problem if isinstance(error, ContractViolation) else describe(error)
        ) from error


@contextlib.contextmanager
def _without_notes() -> Iterator[None]:
    """What a component has to say about the samples is of no use to anyone."""
    logger = logging.getLogger("tastebridge")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
