"""Kinds of attributes, their values by row, and their features."""

import numpy as np
import pytest
from helpers import cross_domain

from tastebridge import core
from tastebridge.core.base.config import validate
from tastebridge.core.data.attribute_loading import load_attributes
from tastebridge.core.data.reading.settings import AttributesFile
from tastebridge.core.scoring import AttributeEncoder


def table_of(kinds=None, formats=None, **columns):
    ids = [f"i{row}" for row in range(len(next(iter(columns.values()))))]
    file = validate(AttributesFile, {"data": {"item": ids, **columns}, "kinds": kinds or {}})
    return load_attributes(file, "item", formats)[1]


def terms_by_row(table, name):
    terms, counts = table.terms(name)
    return [sorted(terms[term] for term in np.flatnonzero(row)) for row in counts.to_scipy().toarray()]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("genre", ["jazz", "hard rock", "jazz", "NA", "jazz", "jazz"], "category"),
        ("brand_id", ["17", "4", "17"], "category"),
        ("area", ["01234", "94043"], "category"),
        ("paid", ["1959", "", "NA", "2.5e3"], "number"),
        ("cost", ["1,299.50", "2,000.25"], "number"),
        ("released", ["2024-01-31", "1999-12-01"], "number"),
        ("genres", ["jazz|live", "soul", ""], "tags"),
        ("genres", ["jazz, live", "soul, live", "jazz, soul"], "tags"),
        ("friends", ["[1, 2, 3]", "[7]", "[2, 7]"], "tags"),
        ("title", ["Matrix, The (1999)", "Toy Story (1995)", "Heat (1995)"], "text"),
        ("embedding", ["[0.5, -1]", "[1, 0.25]", ""], "vector"),
        ("embedding", [np.array([0.5, -1]), np.array([1, 0.25])], "vector"),
    ],
)
def test_kinds_are_inferred(name, cells, kind):
    assert table_of(**{name: cells}).kind(name) == kind


def test_values_come_back_by_row():
    table = table_of(
        tags=['["a, b", "c"]', "", "['c']"],
        price=["1.299,50 €", "n/a", "3,5"],
        cost=["$1,299.50", "7", ""],
        day=["1970-01-02", "", "1970-01-01"],
        vector=["1.5 2", "", "-3 4"],
    )
    assert terms_by_row(table, "tags") == [["a, b", "c"], [], ["c"]]
    np.testing.assert_array_equal(table.numbers("price"), [1299.5, np.nan, 3.5])
    np.testing.assert_array_equal(table.numbers("cost"), [1299.5, 7, np.nan])
    np.testing.assert_array_equal(table.numbers("day"), [86400, np.nan, 0])
    assert table.vectors("vector").tolist() == [[1.5, 2], [0, 0], [-3, 4]]
    with pytest.raises(core.TastebridgeError, match="price"):
        table.kind("prize")


def test_kinds_can_be_set():
    table = table_of({"year": "category", "note": "ignore"}, year=["1959", "2020"], note=["a", "b"])
    assert [*table.codes] == ["year"] and terms_by_row(table, "year") == [["1959"], ["2020"]]
    with pytest.raises(core.TastebridgeError, match=r"`kinds`.*'yaer'"):
        table_of({"yaer": "category"}, year=["1959", "2020"])


def test_a_column_for_each_dimension_is_one_vector():
    vectors = np.random.default_rng(0).normal(size=(3, 12)).astype(np.float32)
    table = table_of(**{f"emb_{dimension}": vectors[:, dimension] for dimension in range(12)})
    np.testing.assert_allclose(table.vectors("emb"), vectors)
    assert [*table.codes] == ["emb"]


def test_vectors_of_uneven_length_are_refused_by_id():
    with pytest.raises(core.TastebridgeError, match=r"row 1: 'i0'.* has 2 numbers in column 'v', where others have 3"):
        table_of(v=["0.1 0.2", "0.1 0.2 0.3", "0.4 0.5 0.6"])
    with pytest.raises(core.TastebridgeError, match=r"'i2'.* has something else than finite numbers in column 'v'"):
        table_of(v=["0.1 0.2", "0.1 0.3", "0.4 oops"])
    spread = {f"e{place}": [0.5, 1.5, np.nan if place == 3 else 2.5, np.nan] for place in range(8)}
    with pytest.raises(core.TastebridgeError, match=r"'i2'.* has 7 numbers in column 'e0' to column 'e7'"):
        table_of(**spread)


@pytest.mark.parametrize("form", ["list", "fixed", "csv", "frame"])
def test_vectors_are_the_same_from_every_format(form, tmp_path):
    import pyarrow as pa
    from pyarrow.parquet import write_table

    vectors = np.random.default_rng(0).normal(size=(300, 1100)).astype(np.float32)
    vectors[:210] = 0  # Blank, and past the rows from which kinds are first guessed.
    ids, cells = [f"i{row}" for row in range(300)], [row if row.any() else None for row in vectors]
    given = {"path": tmp_path / "vectors"}
    if form == "frame":
        given = {"data": {"item": ids, "v": cells}}
    elif form == "csv":
        lines = (f'{name},"{"" if row is None else row.tolist()}"\n' for name, row in zip(ids, cells, strict=True))
        given["path"].write_text("item,v\n" + "".join(lines))
    else:
        kind = pa.list_(pa.float32(), 1100 if form == "fixed" else -1)
        first = 210 if form == "fixed" else 0
        vectors = vectors[first:]
        write_table(pa.table({"item": ids[first:], "v": pa.array(cells[first:], kind)}), given["path"])
    np.testing.assert_array_equal(load_attributes(validate(AttributesFile, given), "item")[1].vectors("v"), vectors)


def test_stray_words_among_numbers_are_blank_and_named(caplog):
    table = table_of(year=[*map(str, range(1990, 2010)), "soon"])
    assert np.isnan(table.numbers("year")).tolist() == [False] * 20 + [True]
    assert "'soon' of 'i20'" in caplog.text


def test_features_are_tf_idf_and_later_rows_get_the_same():
    table = table_of(tags=["a|b", "a|b|once", "a", ""], sku=["w", "x", "y", "z"])
    encoder = AttributeEncoder.fit(table)
    both = np.log1p([4 / 3, 4 / 2]) / np.linalg.norm(np.log1p([4 / 3, 4 / 2]))
    assert encoder.names == ["tags: a", "tags: b"]
    np.testing.assert_allclose(encoder.encode(table).to_scipy().toarray(), [both, both, [1, 0], [0, 0]], rtol=1e-6)
    later = table_of(formats={"tags": ("tags", "|")}, tags=["new|b|a", "b"])
    np.testing.assert_allclose(encoder.encode(later).to_scipy().toarray(), [both, [0, 1]], rtol=1e-6)


def test_features_keep_near_numbers_and_the_angles_of_vectors():
    vectors = np.random.default_rng(0).normal(size=(50, 5))
    table = table_of(size=[*range(49), 10**9])
    features = AttributeEncoder.fit(table).encode(table).to_scipy().toarray()
    assert features[20] @ features[21] > 0.9 and features[20] @ features[40] == 0
    table = table_of(v=vectors.tolist())
    features = AttributeEncoder.fit(table).encode(table).to_scipy().toarray()
    unit = (vectors - vectors.mean(axis=0)) / np.linalg.norm(vectors - vectors.mean(axis=0), axis=1, keepdims=True)
    np.testing.assert_allclose(features @ features.T, unit @ unit.T, atol=1e-5)


def test_check_shows_kinds_and_columns_that_are_like_ids(cli, tmp_path):
    rows = "".join(f"t{item},{1950 + item},code{item}\n" for item in range(12))
    (tmp_path / "items.csv").write_text("item,year,ref\n" + rows)
    options = [*cross_domain(30, 10).write(), "--item-attributes", f"target={tmp_path / 'items.csv'}"]
    shown = cli("check", *options).stdout
    assert "number: from 1950 to 1961" in shown and "'ref' differs in every row" in shown
    assert "12 categories" in cli("check", *options, "--set", "target.item_attributes.kinds.year=category").stdout


def test_a_table_that_matches_no_id_or_no_domain_is_refused():
    events, items = [("u1", "7"), ("u2", "8")], {"item": ["007"], "genre": ["jazz"]}
    with pytest.raises(core.TastebridgeError, match="attributes for no item that has events"):
        core.fit(events, item_attributes=items)
    with pytest.raises(core.TastebridgeError, match="'books'"):
        core.fit(events, item_attributes=[("books", items)])


def test_later_cells_with_types_are_read_whatever_the_marks_of_the_fit():
    later = table_of(formats={"tags": ("tags", ","), "price": ("number", ",")}, tags=[["a", "b"]], price=[12.5])
    assert terms_by_row(later, "tags") == [["a", "b"]] and later.numbers("price").tolist() == [12.5]


def test_spaced_thousands_and_local_dates_are_numbers():
    table = table_of(price=["1 299,50\u00a0€", "12\u202f000", "3,5"], day=["02.01.1970", "1970/1/3", "1.1.1970 00:01"])
    assert table.numbers("price").tolist() == [1299.5, 12000, 3.5]
    assert table.numbers("day").tolist() == [86400, 2 * 86400, 60]


def test_a_number_is_described_by_its_nearer_quantile():
    encoder = AttributeEncoder.fit(table_of(year=["1930", "1980", "1980"], genre=["jazz"] * 3))
    row = encoder.encode(table_of(year=["1977"], genre=["jazz"]))
    named = [encoder.names[feature] for feature in row.columns[encoder.describes(row)]]
    assert len(row.columns) == 3 and named == ["genre: jazz", "year: about 1980"]
