from pathlib import Path

import pandas as pd
import pytest
from scipy import sparse

from tastebridge.core.base.config import validate
from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import RatingsFile


def test_bare_paths_lie_beside_the_registry():
    file = validate(RatingsFile, {"path": "a.csv", "titles": "b.csv"}, folder=Path("shop"))
    assert (file.path, file.titles.path) == (Path("shop/a.csv"), Path("shop/b.csv"))
    assert RatingsFile.model_validate(file.model_dump(mode="json")) == file


@pytest.mark.parametrize(
    "data", [pd.DataFrame({"user": [1]}), {"user": [1], "path": [2]}, [(1, 2)], sparse.dok_array((2, 2))]
)
def test_bare_data_is_carried_but_not_dumped(data):
    file = RatingsFile.model_validate(data)
    assert file.data is data
    assert "data" not in file.model_dump()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pth": "a"}, "did you mean 'path'"),
        ({"criteria": ["a"]}, "give a `path`"),
        ({"path": "a", "data": [1]}, "not both"),
        ({"path": "a", "columns": {"usr": 1}}, "columns.usr: .* did you mean 'user'"),
        ({"path": "a", "scale": [5, 1]}, "lowest, highest"),
        ({"path": "a", "separator": ""}, "between two columns"),
        ({"path": "a", "implicit": True, "criteria": ["a"]}, "cannot go with"),
    ],
)
def test_mistakes_are_explained(given, message):
    with pytest.raises(TastebridgeError, match=message):
        validate(RatingsFile, given)
