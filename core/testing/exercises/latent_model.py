"""A latent model's factors, its newcomers, and its training near a prior."""

from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.stages.latent_model import LatentModel
from tastebridge.core.testing.exercises.base import NEWCOMERS, Exercise, Inputs, Observations, Output, Rule, is_close
from tastebridge.core.testing.samples import COLD, first_rows, sample_datasets


class LatentModelExercise(Exercise):
    def cases(self, component: LatentModel) -> dict[str, Inputs]:
        samples = sample_datasets()
        labels = ["shared users", "shared items"] + ([] if component.predicts_ratings else ["no ratings"])
        return {label: (samples[label].target,) for label in labels}

    def findings(self, component: LatentModel, inputs: Inputs, context: Context) -> Observations:
        (ratings,), factors = inputs, component.factors
        width = factors.users.shape[1]
        yield Output("factors.users", factors.users, (ratings.user_count, width))
        yield Output("factors.items", factors.items, (ratings.item_count, width))
        for side in ("users", "items"):
            history = first_rows(ratings.by(side), NEWCOMERS, COLD - 1).by(side)
            yield Output(f"fold_in of {side}", component.fold_in(history, side, context), (NEWCOMERS, width))
            if component.takes_prior():
                yield from _near_prior(component, ratings, side, context)


def _near_prior(fitted: LatentModel, ratings: Ratings, side: Side, context: Context) -> Observations:
    """The priors are the trained vectors in reverse order: on the right scale, but not what the ratings ask for."""
    priors, held = fitted.factors.vectors(side)[::-1].copy(), ratings.counts(side) > 0
    held[::2] = False
    model = type(fitted)(fitted.config)
    model.fit_near(ratings, side, priors, held, 1.0, context)
    vectors = model.factors.vectors(side)
    yield Output(f"fit_near of {side}", vectors, priors.shape)
    yield Rule(is_close(vectors[held], priors[held]), f"fit_near with a pull of 1 leaves {side} away from their priors")
