"""Picks which candidates of a space to try."""

import itertools
import logging
import math
from collections.abc import Callable
from typing import Any

from tastebridge.core.base.context import Context
from tastebridge.core.base.errors import import_extra
from tastebridge.core.stages.search_space import Space

Values = dict[str, Any]


def explore(
    space: Space, budget: int, loss: Callable[[Values], float | None], context: Context
) -> list[tuple[Values, float | None]]:
    """Try up to `budget` candidates, and give each one's loss. None is a candidate that failed."""
    if space.grid_size is None:
        return _search(space, budget, loss, context)
    return [(values, loss(values)) for values in context.track(_grid(space, budget, context), "Tuning")]


def _grid(space: Space, budget: int, context: Context) -> list[Values]:
    lengths = [len(axis.values) for axis in space.axes.values()]
    if (size := math.prod(lengths)) <= budget:
        picks = set(itertools.product(*map(range, lengths)))
    else:
        logging.getLogger("tastebridge").warning(f"A budget of {budget} tries a random part of a grid of {size:,}.")
        picks, generator = set(), context.rng()
        while len(picks) < budget:
            picks.add(tuple(generator.integers(lengths).tolist()))
    return [
        {name: axis.values[place] for (name, axis), place in zip(space.axes.items(), pick, strict=True)}
        for pick in sorted(picks)
    ]


def _search(
    space: Space, budget: int, loss: Callable[[Values], float | None], context: Context
) -> list[tuple[Values, float | None]]:
    optuna = import_extra("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=context.seed % 2**32, n_startup_trials=min(max(budget // 3, 3), 10))
    study = optuna.create_study(sampler=sampler)
    tried: dict[tuple[float, ...], tuple[Values, float | None]] = {}
    for _ in context.track(range(budget), "Tuning"):
        trial, values = study.ask(), {}
        for name, axis in space.axes.items():
            if axis.grid:  # By position, since Optuna's categories can only be scalars.
                values[name] = axis.grid[trial.suggest_categorical(name, list(range(len(axis.grid))))]
            else:
                suggest = trial.suggest_float if space.takes_fractions(name) else trial.suggest_int
                values[name] = suggest(name, *axis.values, log=axis.log)
        # Among a few whole numbers the sampler repeats itself.
        if (drawn := tuple(trial.params.values())) not in tried:
            tried[drawn] = (values, loss(values))
        result = tried[drawn][1]
        study.tell(trial, math.inf if result is None else result)
    return list(tried.values())
