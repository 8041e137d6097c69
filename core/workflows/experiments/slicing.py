"""Stored results for groups of users or items."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tastebridge.core.base.arrays import Mask
from tastebridge.core.base.config import Config, OneOrMore, validate
from tastebridge.core.project.project import Project
from tastebridge.core.project.slice_spec import HISTORY, Slice
from tastebridge.core.stages.evaluation.fold import Fold
from tastebridge.core.stages.evaluation.measures import Measures
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.groups import Range, attribute_groups, history_ranges
from tastebridge.core.workflows.experiments.plan import Plan
from tastebridge.core.workflows.experiments.run_results import RunResults
from tastebridge.core.workflows.experiments.stored_plan import recorded, retrained, same_plan, work_of

Groups = dict[str, list[RunResults]]
"""By a group's name, each run's results for it."""


class _Slices(Config):
    slices: OneOrMore[Slice]


def slices_of(project: Project, run: Run, given: object) -> tuple[Slice, ...]:
    """One slice or a list of them, each as text or settings. None stands for those of the run's experiment."""
    if given is None:
        return recorded(_Slices, {"slices": run.config.get("slices", ())}, project, run).slices
    return validate(_Slices, {"slices": given}, catalog=project.catalog).slices


def sliced(project: Project, scores: Sequence[RunResults], slices: Iterable[Slice]) -> Groups:
    """For runs on the same data and splits. The store holds no attributes, so for those the data is read again."""
    plan = functools.cache(lambda: same_plan(project, scores[0].run, "sliced by an attribute"))
    groups: Groups = {}
    for each in slices:
        if each.by == HISTORY:
            groups |= {f"{HISTORY}={name}": group for name, group in by_history(scores, each.at).items()}
            continue
        side, members = attribute_groups(each, plan().data, plan().labels)
        groups |= _by_users(scores, members) if side == "users" else _by_items(project, plan(), scores, members)
    return groups


def by_history(scores: Sequence[RunResults], limits: Sequence[float] = ()) -> Groups:
    def within(lengths: Range, measures: Measures) -> Mask:
        return (measures.history_lengths >= lengths[0]) & (measures.history_lengths < lengths[1])

    return {
        name: [each.among(functools.partial(within, lengths)) for each in scores]
        for name, lengths in history_ranges(limits).items()
    }


def _by_users(scores: Sequence[RunResults], groups: dict[str, Mask]) -> Groups:
    def tested(members: Mask, measures: Measures) -> Mask:
        return members[measures.users]

    return {name: [each.among(functools.partial(tested, mask)) for each in scores] for name, mask in groups.items()}


def _by_items(project: Project, plan: Plan, scores: Sequence[RunResults], groups: dict[str, Mask]) -> Groups:
    """A user's stored figure covers all their items, so each model is measured again on each group's test rows."""
    results: Groups = defaultdict(list)
    for each in scores:
        evaluator = work_of(project, each.run).evaluator.build()
        measures: dict[str, dict[int, Measures]] = {name: {} for name in groups}
        for trial, predictor, fold, context in retrained(project, each.run, plan):
            for name, members in groups.items():
                if (test := fold.split.test & members[plan.data.target.items]).any():
                    found = evaluator.measure(predictor, Fold(plan.data, replace(fold.split, test=test)), context)
                    measures[name][trial] = found.among(found.users >= 0)
        for name, found_by_trial in measures.items():
            results[name].append(each.measured_as(found_by_trial))
    return results
