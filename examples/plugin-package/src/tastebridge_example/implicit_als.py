"""Alternating least squares for implicit feedback, from the `implicit` library."""

from pydantic import Field

from tastebridge.core import Config, Context, Factors, LatentModel, Ratings


class AlsConfig(Config):
    factors: int = Field(16, ge=1)
    regularization: float = Field(5.0, gt=0)
    alpha: float = Field(2.0, gt=0, description="How much more a rated pair counts than an unrated one")
    iterations: int = Field(15, ge=1)


class ImplicitAls(LatentModel):
    name = "implicit-als"
    config: AlsConfig

    def fit(self, ratings: Ratings, context: Context) -> None:
        # Imported here, because every command loads every plugin.
        from implicit.cpu.als import AlternatingLeastSquares
        from scipy.sparse import csr_matrix

        model = AlternatingLeastSquares(
            **self.config.model_dump(), num_threads=context.threads, random_state=context.seed
        )
        model.fit(csr_matrix(ratings.matrix()), show_progress=False)
        # Only the arrays are kept, so a stored model works without the library.
        self.factors = Factors.of(model.user_factors, model.item_factors)
