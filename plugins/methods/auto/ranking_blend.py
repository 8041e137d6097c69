"""Learns `auto`'s blend on the inner split, and falls back on a single part where that does better."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tastebridge.core import Context, Floats, Mask, Rows
from tastebridge.plugins.methods.auto.blend import Blend
from tastebridge.plugins.methods.auto.examples import Examples
from tastebridge.plugins.methods.auto.hidden_fit import with_hidden_units
from tastebridge.plugins.methods.auto.inner_split import SIGNIFICANT, InnerSplit
from tastebridge.plugins.methods.auto.linear_fit import LinearFit
from tastebridge.plugins.methods.auto.ranker import LIKING, Ranker
from tastebridge.plugins.methods.auto.signals.base import Signal
from tastebridge.plugins.methods.auto.signals.order import Order
from tastebridge.plugins.methods.auto.signals.own_events import Repeats
from tastebridge.plugins.methods.auto.signals.trends import Trends
from tastebridge.plugins.methods.auto.source_check import standard_errors
from tastebridge.plugins.methods.auto.validation import Validation
from tastebridge.plugins.methods.graph.method import WEIGHTS
from tastebridge.plugins.methods.sequence.gradients import SHARPNESS

_LINEAR, _NON_LINEAR = "a linear blend", "a non-linear blend"
_DISLIKE = "not near a dislike"
# People do go on to try what is like something that they disliked, but nobody wants to be offered it for that.
_FLOORS = {_DISLIKE: WEIGHTS[_DISLIKE][1], LIKING: 0.5}
_FEWEST_USERS = 5
# Tuned on validation parts of the public datasets.
_MOST_USERS, _FIRST_USERS, _CHECKED_SHARE = 8000, 600, 0.2
_FEWEST_FOR_UNITS, _UNITS_SHARE_FOR_FEW_COLD = 600, 0.5
_UNPROVEN_POPULARITY = 0.25
_FEWEST_IN_A_SHARE = 1000


@dataclass(frozen=True)
class LearntBlend:
    blend: Blend
    name: str
    """What the lists come from."""
    signals: dict[str, bool]
    """By label, whether each made the held-out picks likelier, beyond chance."""

    def keeps(self, signal: Signal) -> bool:
        """Whether the blend has weights for it."""
        return self.signals[signal.label] or not signal.needs_proof


def learn_ranking_blend(split: InnerSplit, ranker: Ranker, sources_help: bool, context: Context) -> LearntBlend:
    validation = Validation.of(split, ranker, context.child("picks"))
    users = _validation_users(split, validation, sources_help, context)
    if len(users) < _FEWEST_USERS:
        learnt = LearntBlend(
            _fixed(ranker, ranker.priors()), "fixed weights", {each.label: False for each in ranker.signals}
        )
    else:
        learnt = _learnt(validation, users, round(split.share * _FIRST_USERS), context)
    kept = tuple(signal for signal in ranker.signals if learnt.keeps(signal))
    if len(kept) < len(ranker.signals):
        again = learn_ranking_blend(split, replace(ranker, signals=kept), sources_help, context)
        return replace(again, signals=learnt.signals | again.signals)
    return learnt if sources_help else replace(learnt, blend=_without_sources(learnt.blend, ranker))


def _validation_users(split: InnerSplit, validation: Validation, sources_help: bool, context: Context) -> Rows:
    """In random order. Cold ones count only if a source can tell something about them."""
    generator = context.rng()
    users = generator.permutation(np.flatnonzero(validation.picks.lengths)).astype(np.int32)
    cold = ~split.training.in_target[users] if split.training.shared == "users" else np.zeros(len(users), bool)
    most = _MOST_USERS if split.effort == 1 else _MOST_USERS // 2  # Half as many cost about 0.2% of NDCG.
    chosen = np.append(users[cold][: most // 2 * sources_help], users[~cold][:most])
    return generator.permutation(chosen)[: max(round(split.share * len(chosen)), _FEWEST_IN_A_SHARE)]


def _learnt(validation: Validation, users: Rows, first_users: int, context: Context) -> LearntBlend:
    ranker = validation.ranker
    names, blend = list(ranker.priors()), _fixed(ranker, ranker.priors())
    priors, floors = blend.linear, np.array([_FLOORS.get(name, -np.inf) for name in names])
    of_signal = {signal.label: np.isin(names, list(signal.priors())) for signal in ranker.signals}
    tied = np.any([np.zeros(len(names), bool), *of_signal.values()], axis=0)
    # A first fit on a few users finds the candidates that are hard to tell from the picks.
    for some in (users[:first_users], users):
        examples = validation.examples(blend, some, context.child(len(some)))
        linear = LinearFit(examples, priors, floors, tied, context)
        blend = Blend.of_linear(linear.weights())
    helped = {label: linear.gain_from(features) > SIGNIFICANT for label, features in of_signal.items()}

    options, checked = {_LINEAR: blend, **_single_parts(ranker)}, len(users)
    if len(users) >= _FEWEST_FOR_UNITS:
        checked = round(_CHECKED_SHARE * len(users))
        if len((units := _with_units(blend, examples, checked, np.isin(names, [_DISLIKE]), context)).hidden):
            options[_NON_LINEAR] = units
    # No single part reads attributes, so a lead that may be chance must not throw away their proven gain.
    has_proof = any(signal.needs_proof and helped[signal.label] for signal in ranker.signals)
    name = _best(validation.ndcg(options, users[:checked], context), SIGNIFICANT if has_proof else 1)
    return LearntBlend(options[name], name, helped)


def _with_units(linear: Blend, examples: Examples, checked: int, ignored: Mask, context: Context) -> Blend:
    """The first `checked` users only decide when to stop."""
    learnt_from, watched = examples.take(slice(checked, None)), examples.take(slice(checked))
    blend = with_hidden_units(linear, learnt_from, watched, ignored, context.child("units"))
    cold_users = np.count_nonzero((examples.coldness * examples.picks).max(axis=1) > 0.5)
    cold_share = 1 if cold_users >= _FEWEST_FOR_UNITS else _UNITS_SHARE_FOR_FEW_COLD
    return replace(blend, shares=blend.shares * np.array([cold_share, 1], np.float32))


def _fixed(ranker: Ranker, weights: Mapping[str, float | tuple[float, float]]) -> Blend:
    """A feature's weight is one number, or one for the cold and one for the warm. The others' are 0."""
    return Blend.of_linear(np.transpose([np.broadcast_to(weights.get(name, 0), 2) for name in ranker.priors()]))


def _single_parts(ranker: Ranker) -> dict[str, Blend]:
    """Each part as it would rank alone, but still wary of dislikes."""
    parts: dict[str, Mapping[str, float | tuple[float, float]]] = {"'graph'": WEIGHTS}
    if trends := ranker.signal(Trends):
        parts["the trend alone"] = {trends.best: 1}
    if ranker.signal(Order):
        parts["'sequence'"] = {"sequence model": SHARPNESS}
    repeats = {name: weight for name, weight in ranker.priors().items() if name in Repeats.FEATURES}
    return {name: _fixed(ranker, {**_FLOORS, **repeats, **weights}) for name, weights in parts.items()}


def _best(ndcg: dict[str, Floats], lead_of_a_part: float) -> str:
    """The richest blend, unless simpler options lead it; then the best of those.

    The linear blend must lead by one standard error, and a single part by `lead_of_a_part` of them.
    """
    richest = _NON_LINEAR if _NON_LINEAR in ndcg else _LINEAR
    leads = {name: standard_errors(own - ndcg[richest]) for name, own in ndcg.items()}
    ahead = [name for name, lead in leads.items() if lead > (1 if name == _LINEAR else lead_of_a_part)]
    return max(ahead, key=lambda name: ndcg[name].mean(), default=richest)


def _without_sources(blend: Blend, ranker: Ranker) -> Blend:
    """The blend with the cold weights to use where the sources have not been shown to help."""
    warm, trends = dict(zip(ranker.priors(), blend.linear[1].tolist(), strict=True)), ranker.signal(Trends)
    if ranker.graph.shared == "users":
        # Nothing is known of a cold user then, so they get the list of an unknown one.
        cold = {trends.best if trends else "times rated": 1.0}
    else:
        cold = {
            "popularity": WEIGHTS["popularity"][1],
            "popularity across domains": _UNPROVEN_POPULARITY,
            LIKING: warm[LIKING],
        }
    linear = np.array([_fixed(ranker, cold).linear[0], blend.linear[1]])
    return replace(blend, linear=linear, shares=blend.shares * np.array([0, 1], np.float32))
