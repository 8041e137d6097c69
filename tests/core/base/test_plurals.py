import numpy as np
import pytest

from tastebridge.core.base.plurals import counted


@pytest.mark.parametrize(
    ("count", "noun", "text"),
    [
        (0, "users", "0 users"),
        (np.int64(1), "stored events", "1 stored event"),
        (1, "categories", "1 category"),
        (1001, "categories", "1,001 categories"),
    ],
)
def test_a_noun_agrees_with_its_count(count, noun, text):
    assert counted(count, noun) == text
