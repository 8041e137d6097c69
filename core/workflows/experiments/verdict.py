"""An experiment's result in one sentence."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tastebridge.core.data.dataset import EXTRAS, Extra
from tastebridge.core.store import Store
from tastebridge.core.store.cache_keys import key_of
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.comparison import headline
from tastebridge.core.workflows.experiments.paired import LEVEL, ROUNDING, Difference
from tastebridge.core.workflows.experiments.run_results import RunResults, averaged_over, best_of

_BEST_MODEL = "the best model"


class _Claim(NamedTuple):
    subject: str
    text: str
    is_ahead: bool


def verdict(store: Store, runs: Sequence[Run]) -> str:
    """Whether the source or the criteria helped: the best model that had them against itself without each."""
    return verdict_of([RunResults.read(store, run) for run in runs])


def verdict_of(scores: Sequence[RunResults], baseline: str | None = None) -> str:
    """Without controls, it says whether the best model beat the baselines, or the one that `baseline` names."""
    has_controls = baseline and any(_controls(each, extra, scores) for each in scores for extra in EXTRAS)
    contenders, baselines = _sides(scores, None if has_controls else baseline)
    claims = [claim for metric in headline(contenders) for claim in _claims(scores, contenders, baselines, metric)]
    if not claims:
        return f"In {scores[0].run.name}, no model and baseline share a metric, so nothing can be said of what helped."
    clauses = []
    for subject in dict.fromkeys(claim.subject for claim in claims):
        own = [claim for claim in claims if claim.subject == subject]
        clause = f"{subject} {own[0].text}"
        for earlier, claim in itertools.pairwise(own):
            clause += f" {'and' if claim.is_ahead == earlier.is_ahead else 'but'} {claim.text}"
        clauses.append(clause)
    pooled = f" The figures are {words}." if (words := averaged_over(scores)) else ""
    return f"In {scores[0].run.name}, {'; '.join(clauses)}.{pooled}"


def _sides(scores: Sequence[RunResults], baseline: str | None) -> tuple[list[RunResults], list[RunResults]]:
    """The contenders and the baselines, by the first way of telling them apart that leaves some of each."""
    ways = (
        [baseline in each.names for each in scores],
        [not each.extras or each.role.get("control", False) for each in scores],
        [each.role["baseline"] for each in scores],
    )
    first_run = [place == 0 for place in range(len(scores))]
    is_baseline = next((way for way in ways if any(way) and not all(way)), first_run)
    contenders = [each for each, is_one in zip(scores, is_baseline, strict=True) if not is_one]
    return contenders, list(itertools.compress(scores, is_baseline))


def _claims(
    scores: Sequence[RunResults], contenders: Sequence[RunResults], baselines: Sequence[RunResults], metric: str
) -> Iterator[_Claim]:
    if not (best := best_of(contenders, metric)):
        return
    # The best of several was picked by these very figures, so a p-value is multiplied by their number.
    tries = sum(metric in each.metrics for each in contenders)
    judged = {extra: controls for extra in EXTRAS if (controls := _controls(best, extra, scores))}
    for extra, controls in judged.items():
        references = list(controls)
        # Without a source all newcomers get one answer, and a control's may be needlessly poor. So may any answer from
        # a shuffled source. The model must then also beat every run that had no extras.
        if (extra == "source" and best.run.config["cold"]) or all(extra in each.extras for each in controls):
            references += [each for each in scores if not each.extras]
        if reference := best_of(references, metric):
            title = "its control" if any(reference is each for each in controls) else "the best baseline"
            yield from _claim(f"the {extra}", best, reference, title, metric, tries * len(judged))
    if not judged and (baseline := best_of(baselines, metric)):
        yield from _claim(_BEST_MODEL, best, baseline, "the best baseline", metric, tries)


def _controls(model: RunResults, extra: Extra, scores: Sequence[RunResults]) -> list[RunResults]:
    """The runs of the model's controls for this extra, or none unless all of them have results."""
    wanted = model.role.get("controls", {}).get(extra, [])
    by_settings = {key_of(each.run.config["model"]): each for each in scores if wanted and each.figures}
    return [by_settings[key] for key in wanted] if by_settings.keys() >= set(wanted) else []


def _claim(subject: str, ours: RunResults, theirs: RunResults, title: str, metric: str, tries: int) -> Iterator[_Claim]:
    """Nothing if the two share no split."""
    if not (found := ours.against(theirs, metric)):
        return
    leads = ours.meanings[metric].gain(found.size) > ROUNDING
    is_ahead = leads and found.p is not None and found.p * tries < LEVEL
    done, do = ("beat the baselines", "beat the baselines") if subject == _BEST_MODEL else ("helped", "help")
    verb = done if is_ahead else f"did not clearly {do}" if leads else f"did not {do}"
    doubt = f", a gap that may be chance{_remedy(found, LEVEL / tries)}" if leads and not is_ahead else ""
    figures = f"{found.value:.4f} for {ours.run.model} against {found.baseline:.4f} for {title}, {theirs.run.model}"
    yield _Claim(subject, f"{verb} on {metric.upper()} ({figures}{doubt})", is_ahead)


def _remedy(found: Difference, level: float) -> str:
    if found.noise is None:
        return ""
    if needed := found.repeats_needed(level):
        return f", which about {needed} {found.noise.unit} in place of {found.noise.repeats} would settle"
    return f", which more {found.noise.unit} are unlikely to settle"
