"""What `auto` tells of its fit."""

from collections.abc import Mapping, Sequence

from tastebridge.core import Dataset, Side
from tastebridge.plugins.methods.auto.inner_split import FEWEST_SHARED
from tastebridge.plugins.methods.auto.ranking_blend import LearntBlend
from tastebridge.plugins.methods.auto.rating_blend import RatingBlend


def summary_of(
    data: Dataset,
    learnt: LearntBlend,
    sources_help: bool,
    by_source: list[bool],
    rating: RatingBlend | None,
    rated_with: Sequence[Side],
) -> str:
    """`rated_with` are the sides whose attributes helped ratings."""
    trust = None if rating is None else rating.trust
    ratings = "" if trust is None else f"; ratings are {trust[1]:.0%} 'joint' and {1 - trust[1]:.0%} 'bias'"
    sentences = [f"auto: lists come from {learnt.name}{ratings}."]
    sentences += _split(learnt.signals, "On held-out events, {} helped.", "No gain was shown from {}.")
    if rating is not None and any(rating.variant_strengths):
        sentences.append("A rating also follows the user's own of items with much the same raters, such as variants.")
    if rated_with:
        sentences.append(f"The attributes of {' and '.join(rated_with)} helped ratings.")
    if not data.sources:
        return " ".join(sentences)

    shared, source = (
        data.shared,
        "sources" if data.sources[1:] else "source" + f" '{data.sources[0].name}'" * bool(data.sources[0].name),
    )
    if (overlap := int((data.in_source & data.in_target).sum())) < FEWEST_SHARED:
        return " ".join(
            [*sentences, f"The {source} did not help: too few {shared} are shared to learn from ({overlap})."]
        )
    jobs = {"lists": sources_help} | ({} if rating is None else {"ratings": rating.sources_help})
    # Both feed `joint`'s prior, so the tests cannot tell which of them made a cold answer personal.
    helpers = f"{source} and the attributes together" if shared in rated_with else source
    helped = f"On held-out cold {shared} the {helpers} helped {{}}."
    sentences += _split(jobs, helped, f"The {source} did not help cold {shared}' {{}}, so the baseline stands.")
    if data.sources[1:]:
        named = {f"'{name}'": helps for name, helps in zip(data.names[1:], by_source, strict=True)}
        sentences += _split(named, "Taken alone, {} helped their lists.", "Taken alone, {} did not.")
    return " ".join(sentences)


def newcomer_summary(verdicts: Mapping[str, bool]) -> str:
    """By "new items" and "new users", whether attributes helped them. Each sentence comes after a space."""
    helped = "With all their events held out, attributes helped {}."
    did_not = "Attributes were not shown to help {}, so in lists those without events get the fallback."
    return "".join(f" {sentence}" for sentence in _split(verdicts, helped, did_not))


def _split(verdicts: Mapping[str, bool], helped: str, did_not: str) -> list[str]:
    """A sentence for what helped and one for what did not, as far as there is any."""
    sentences = []
    for verdict, sentence, word in ((True, helped, "and"), (False, did_not, "or")):
        if names := [name for name in verdicts if verdicts[name] == verdict]:
            sentences.append(sentence.format(f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))))
    return sentences
