"""An experiment's result in one sentence."""

from collections.abc import Sequence

from tastebridge.core.experiments.comparison import headline
from tastebridge.core.experiments.paired import LEVEL
from tastebridge.core.experiments.scores import Scores, best_of, gain
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run


def verdict(store: Store, runs: Sequence[Run]) -> str:
    """Whether the source or the criteria helped: the best model that had them against the best that had neither."""
    return verdict_of([Scores.read(store, run) for run in runs])


def verdict_of(scores: Sequence[Scores]) -> str:
    contenders, baselines = [each for each in scores if each.extras], [each for each in scores if not each.extras]
    if not contenders:
        baselines = [each for each in scores if each.role["baseline"]]
        contenders = [each for each in scores if not each.role["baseline"]]
    extras = sorted({name for each in contenders for name in each.extras}, reverse=True)
    subject = " and ".join(f"the {name}" for name in extras) or "the best model"
    findings = [found for metric in headline(contenders) if (found := _finding(contenders, baselines, metric))]
    if not findings:
        return f"In {scores[0].run.name}, no model and baseline share a metric, so nothing can be said of what helped."
    done, do = ("helped", "help") if extras else ("beat the baselines", "beat the baselines")
    verbs = {"ahead": done, "unclear": f"did not clearly {do}", "behind": f"did not {do}"}
    clauses = [f"{verbs[standing]} {evidence}" for standing, evidence in findings]
    joint = " and " if (findings[0][0] == "ahead") == (findings[-1][0] == "ahead") else " but "
    return f"In {scores[0].run.name}, {subject} {joint.join(clauses)}."


def _finding(contenders: Sequence[Scores], baselines: Sequence[Scores], metric: str) -> tuple[str, str] | None:
    ours, theirs = best_of(contenders, metric), best_of(baselines, metric)
    if not ours or not theirs or not (found := ours.against(theirs, metric)):
        return None
    # The best of several was picked by these very figures, so its p-value is multiplied by their number.
    tries = sum(metric in each.metrics for each in contenders)
    is_clear = found.p is not None and found.p * tries < LEVEL
    standing = "behind" if gain(metric, found.size) <= 0 else "ahead" if is_clear else "unclear"
    doubt = ", a gap that may be chance" if standing == "unclear" else ""
    return standing, (
        f"on {metric.upper()} ({found.value:.4f} for {ours.run.model} "
        f"against {found.baseline:.4f} for the best baseline, {theirs.run.model}{doubt})"
    )
