import itertools

import pytest

from tastebridge.core.data.reading import RatingsFile, read_ratings


@pytest.fixture
def write(tmp_path):
    """Save text or bytes in a new file, and return its path."""
    numbers = itertools.count()

    def write(content):
        path = tmp_path / f"table{next(numbers)}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Read ratings from text, bytes, a path or data."""

    def read(given, **settings):
        given = write(given) if isinstance(given, str | bytes) else given
        return read_ratings(
            RatingsFile.model_validate({"path" if hasattr(given, "stem") else "data": given, **settings})
        )

    return read


@pytest.fixture
def rows(read):
    """Read ratings as (user, item) or (user, item, rating) tuples."""

    def rows(given, **settings):
        records = read(given, **settings)
        columns = [[ids.names[code] for code in ids.codes] for ids in (records.users, records.items)]
        return list(zip(*columns, *([] if records.values is None else [records.values.tolist()]), strict=True))

    return rows
