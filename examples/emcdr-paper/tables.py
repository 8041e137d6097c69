"""Measures the EMCDR paper's Tables 3 to 6 with the models as printed, and prints them in Markdown.

    python tables.py [--repeats 10] [douban.yaml films.yaml]

It runs the registries' `printed-rmse` and `printed-auc` with one saving. A repeat's smaller cold sets lie inside its
largest, so the largest's training data holds no test row of that repeat. Settings are cross-validated there, once for
each repeat, K and model, and serve all the fractions; `tastebridge run` would do that again for every fraction.

Figures are added to `REGISTRY.EXPERIMENT.jsonl` as they come, so an interrupted run resumes. Delete those files after
changing a registry, the data or the code.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.stats import ttest_rel

from tastebridge.core import Choice, Context, Fold, Method, Predictor, Project
from tastebridge.core.workflows.experiments.plan import Plan
from tastebridge.core.workflows.experiments.planning import plan_experiment
from tastebridge.core.workflows.tuning import evaluate, spelt, with_temporary_cache

METRICS = {"printed-rmse": "rmse", "printed-auc": "auc"}
LEVEL = 0.01  # Of the paper's paired t-test.
Record = dict[str, Any]


def folds_of(plan: Plan, repeat: int) -> dict[str, Fold]:
    """One repeat's folds by cold fraction, from the smallest to the largest."""
    by_fraction = defaultdict(list)
    for split in plan.splits:
        by_fraction[split.condition].append(split)
    folds = {fraction: Fold(plan.data, splits[repeat].expanded()) for fraction, splits in by_fraction.items()}
    tuned_on = list(folds.values())[-1].split.train
    if any((fold.split.test & tuned_on).any() for fold in folds.values()):
        raise click.ClickException("tuning would see test rows: list the largest fraction last")
    return folds


def settle(choice: Choice[Method], fold: Fold, context: Context) -> tuple[Choice[Method], str]:
    """The candidate that cross-validation in the fold's training data chooses, and its settings in words."""
    if choice.component.name != "tuned":
        return choice, ""
    tuned: Any = Predictor.fit(choice, fold.training, context).method
    settings = tuned.candidates[tuned.best]["settings"]
    return tuned.config.model.choice(settings), spelt(settings)


def measure(plan: Plan, metric: str, repeat: int, done: list[Record]) -> Iterator[Record]:
    """A record for each model that `done` lacks in this repeat."""
    finished = {record["label"] for record in done if record["repeat"] == repeat}
    folds, evaluator = folds_of(plan, repeat), plan.evaluator.build()
    # The seed is the one that `tastebridge run` gives this repeat. The cache lets the models share their factors.
    context = with_temporary_cache(Context(plan.seed, threads=1).child(repeat))
    for label, planned in plan.models.items():
        if label not in finished:
            choice, chosen = settle(planned.choice, list(folds.values())[-1], context)
            figures = {key: evaluate(choice, fold, evaluator, context).overall()[metric] for key, fold in folds.items()}
            model, factors = planned.role["model"], planned.role["sweep"].get("latent_model.factors", "")
            yield {"label": label, "repeat": repeat, "model": model, "K": factors, "chosen": chosen, "figures": figures}


def markdown(records: list[Record], metric: str) -> str:
    """Mean ± deviation over the repeats. Against LFM, * marks EMCDR as significantly better and † as worse."""
    rows = defaultdict(list)
    for record in sorted(records, key=lambda record: (record["K"] or 0, record["repeat"])):
        rows[record["K"], record["model"]].append(list(record["figures"].values()))
    fractions = [f"{float(key.partition('=')[2]):.0%}" for key in records[0]["figures"]]
    lines = [["K", "Model", *fractions], ["---"] * (2 + len(fractions))]
    for (factors, model), figures in rows.items():
        marks = [""] * len(fractions)
        if model.endswith(("-LIN", "-MLP")):
            rival = next(theirs for (k, name), theirs in rows.items() if k == factors and name.endswith("LFM"))
            test = ttest_rel(figures, rival)
            is_better = (test.statistic < 0) == (metric == "rmse")
            marks = np.where(test.pvalue < LEVEL, np.where(is_better, " *", " †"), "").tolist()
        cells = zip(np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1), marks, strict=True)
        lines.append([str(factors), f"`{model}`", *(f"{mean:.4f} ± {sd:.3f}{mark}" for mean, sd, mark in cells)])
    choices = Counter(record["chosen"] for record in records if record["chosen"])
    chosen = "".join(f"\nChosen {count} times: {settings}" for settings, count in choices.most_common())
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + chosen


@click.command(help=__doc__)
@click.argument("registries", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--repeats", type=click.IntRange(2, 10), default=10, show_default=True)
def main(registries: tuple[Path, ...], repeats: int) -> None:
    plans, records = {}, {}
    for registry in registries or sorted(Path(__file__).parent.glob("*.yaml")):
        for experiment, metric in METRICS.items():
            path = registry.with_suffix(f".{experiment}.jsonl")
            plans[path] = plan_experiment(Project(registry, threads=1), experiment), metric
            records[path] = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    for repeat in range(repeats):
        for path, (plan, metric) in plans.items():
            click.echo(f"Repeat {repeat + 1} of {path.stem}", err=True)
            for record in measure(plan, metric, repeat, records[path]):
                records[path].append(record)
                with path.open("a") as file:
                    file.write(json.dumps(record) + "\n")
    for path, (_, metric) in plans.items():
        wanted = [record for record in records[path] if record["repeat"] < repeats]
        click.echo(f"## {path.stem}\n\n{markdown(wanted, metric)}\n")


if __name__ == "__main__":
    main()
