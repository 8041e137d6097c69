"""Conditions on an attribute, such as `genre=jazz,folk` and `price<20`. They are parsed, and never run as code."""

import logging
import operator
import re
from dataclasses import dataclass

import numpy as np

from tastebridge.core import Floats, Mask, TastebridgeError
from tastebridge.core.scoring import Attributes
from tastebridge.plugins.rerankers.columns import remembered, values_of

MAX_LENGTH = 2000
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATOR = re.compile(r"!=|<>|<=|>=|==|[=<>~]")
_SPELLINGS = {"==": "=", "<>": "!="}
# In quotes, or else up to the next comma. A quote inside a value, as in Children's, is part of it.
_VALUE = re.compile(r"""\s*+(?:"([^"]*)"\s*|'([^']*)'\s*|(?!["'])([^,=<>]*))(,|\Z)""")
log = logging.getLogger("tastebridge")


@dataclass(frozen=True)
class Condition:
    attribute: str
    operator: str
    values: tuple[str, ...]
    """Any one of them will do. An order has only one."""

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if len(text) > MAX_LENGTH:
            raise ValueError(f"a condition is limited to {MAX_LENGTH:,} characters")
        found = _OPERATOR.search(text)
        if found is None or not (attribute := text[: found.start()].strip().strip("\"'")):
            raise ValueError(f"{text!r:.100} is no condition: write an attribute, one of = != < <= > >= ~, and a value")
        sign, rest = _SPELLINGS.get(found[0], found[0]), text[found.end() :]
        return cls(attribute, sign, (rest.strip().strip("\"'"),) if sign in _ORDERS else _values(rest, text))

    def __str__(self) -> str:
        return f"{self.attribute}{self.operator}{','.join(self.values)}"

    def holds(self, table: Attributes) -> Mask:
        """For each row. A blank cell meets only `=` with no value, and `!=` with one."""
        if self.operator in _ORDERS:
            return self._in_order(table)
        if self.operator == "~":
            parts = [value.casefold() for value in self.values]
            found = [any(part in cell.casefold() for part in parts) for cell in table.levels[self.attribute]]
            return np.array([*found, False])[table.codes[self.attribute]]
        return self._equal(table) ^ (self.operator == "!=")

    def _in_order(self, table: Attributes) -> Mask:
        if (kind := table.kind(self.attribute)) != "number":
            raise TastebridgeError(f"'{self}' compares numbers, but '{self.attribute}' is of the kind {kind}")
        holds: Mask = _ORDERS[self.operator](self._numbers(table), self._number(self.values[0], table))
        return holds

    def _equal(self, table: Attributes) -> Mask:
        name, values = self.attribute, [value for value in self.values if value]
        if table.kind(name) == "number":
            numbers = self._numbers(table)
            equal, blank = np.isin(numbers, [self._number(value, table) for value in values]), np.isnan(numbers)
        else:
            places, by_item = values_of(table, name)
            by_value = remembered(table, (name, "by value"), by_item.transposed)
            equal, blank = (
                np.zeros(by_item.height, bool),
                remembered(table, (name, "blank"), lambda: by_item.lengths == 0),
            )
            for value in sorted({value.casefold() for value in values}):
                if (place := places.get(value)) is None:  # It is often misspelt.
                    log.warning(f"No item has {value!r:.100} as its '{name}'.")
                else:
                    equal[by_value.columns[by_value.starts[place] : by_value.starts[place + 1]]] = True
        holds: Mask = equal | blank if "" in self.values else equal
        return holds

    def _numbers(self, table: Attributes) -> Floats:
        return remembered(table, (self.attribute, "numbers"), lambda: table.numbers(self.attribute))

    def _number(self, value: str, table: Attributes) -> float:
        if np.isnan(number := table.number_of(value)):
            raise TastebridgeError(f"'{self.attribute}' holds numbers or dates, and {value!r:.100} is neither")
        # A date counts in seconds, so every date is greater than the number 2024.
        for cell in table.levels[self.attribute][:1]:
            if (table.date_of(cell) is None) != (table.date_of(value) is None):
                kind = "dates" if table.date_of(cell) else "numbers"
                raise TastebridgeError(
                    f"'{self}' mixes a date and a number: '{self.attribute}' holds {kind}, such as {cell}"
                )
        return number


def _values(listed: str, condition: str) -> tuple[str, ...]:
    values, start = [], 0
    while found := _VALUE.match(listed, start):
        double_quoted, single_quoted, bare, comma = found.groups("")
        values.append(double_quoted or single_quoted or bare.strip())
        if not comma:
            return tuple(values)
        start = found.end()
    raise ValueError(
        f"cannot read {condition!r:.100}: give each condition by itself, and quotes around a value with , = < or >"
    )
