"""A generated shop in which each user keeps to one genre, in both domains."""

import numpy as np

from helpers.generated import columns

GENRES = ("jazz", "folk", "rock", "soul")


def genre_of(name):
    """Of a user (u0...), an album (t0...) or a book (s0...)."""
    return GENRES[int(name[1:]) % 4]


def shop(users=200, width=80, each=10, more=()):
    """A dataset entry. Album t<k> costs k, every fifth is tagged live, and every seventh has no label."""
    generator = np.random.default_rng(0)

    def rows(prefix):
        for user in range(users):
            own = np.arange(width) % 4 == user % 4
            for item in np.argsort(-4 * own - generator.gumbel(size=width))[:each]:
                yield f"u{user}", f"{prefix}{item}", float(generator.integers(4, 6) if own[item] else 2)

    def titles(prefix, noun):
        return {
            "data": {"item": [f"{prefix}{k}" for k in range(width)], "title": [f"{noun} {k}" for k in range(width)]}
        }

    attributes = {
        "item": [f"t{k}" for k in range(width)],
        "genre": [GENRES[k % 4] for k in range(width)],
        "price": [str(k) for k in range(width)],
        "tags": [f"{'live' if k % 5 == 0 else 'studio'}|disc {k % 3}" for k in range(width)],
        "label": [("", "Blue, Inc.", "Children's")[min(k % 7, 2)] for k in range(width)],
    }
    return {
        "target": columns([*rows("t"), *more])
        | {"titles": titles("t", "Album"), "item_attributes": {"data": attributes}},
        "source": columns([*rows("s")]) | {"titles": titles("s", "Book")},
    }
