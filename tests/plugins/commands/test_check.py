from pathlib import Path

import numpy as np
import pytest
from helpers import columns, cross_domain, multi_criteria, write_csv

from tastebridge import core

PLANTED = cross_domain(150)


def warnings(target=PLANTED.target, source=None, **settings):
    spec = {"target": columns(target), **settings} | ({"source": columns(source)} if source else {})
    return [(row["value"], row["detail"]) for row in core.describe_dataset(spec) if row["fact"] == "warning"]


def test_facts_equal_a_count_by_hand(cli):
    Path("t.csv").write_text(
        "Customer;Film;Stars;Plot;Date\na;x;1;;2024-01-31\na;y;4,5;3;2024-02-01\nb;x;2;5;2024-02-02\n"
        "a;x;4;;2024-03-01\nc;x;?;1;2024-03-01\n"
    )
    rows = cli.rows("check", "--target", "t.csv", "--criteria", "plot", "--set", "target.missing=?")
    facts = {row["fact"]: (row["value"], row["detail"]) for row in rows}
    assert (facts["separator"][1], facts["user"][1], facts["rating"][1]) == (";", "column 'Customer'", "column 'Stars'")
    assert [facts[name][0] for name in ("ratings", "repeats", "rows not rated", "blank plot")] == [3, 1, 1, 1]
    assert facts["users"] == (2, "1 to 2 ratings each, median 1.5; 1 with only one")
    assert facts["mean rating"] == (3.5, "3 distinct values from 2 to 4.5")
    assert facts["period"][1] == "2024-01-31 to 2024-03-01"
    assert not Path("tastebridge.db").exists()


def test_a_log_without_ratings_is_described_in_pairs():
    log = {"user": ["a", "a", "a", "b"], "item": ["x", "x", "y", "x"], "event": ["view", "buy", "view", "view"]}
    facts = {row["fact"]: (row["value"], row["detail"]) for row in core.describe_dataset({"target": {"data": log}})}
    assert facts["pairs"][0] == 3 and "ratings" not in facts
    assert facts["users"] == (2, "1 to 2 items each, median 1.5; 1 with only one")


@pytest.mark.parametrize("shared", ["users", "items"])
def test_overlap_and_agreement(cli, shared):
    planted = cross_domain(150, shared=shared)
    facts = {row["fact"]: row["value"] for row in cli.rows("check", *planted.write(), "--strict")}
    means = [
        [np.mean([row[2] for row in rows if f"u{entity}" in row]) for entity in range(20, 150)]
        for rows in (planted.source, planted.target)
    ]
    assert (facts[f"shared {shared}"], facts[f"cold {shared}"]) == (130, 20)
    assert facts["agreement"] == pytest.approx(np.corrcoef(means)[0, 1], abs=1e-4)


def test_sound_data_draws_no_warning(cli):
    assert warnings(multi_criteria()[0]) == []
    assert {row["dataset"] for row in cli.rows("check", "--strict")} >= {"shop"}


def test_no_overlap_is_described_and_then_fails(cli):
    options = PLANTED.write()
    write_csv("target.csv", [(item, user, rating) for user, item, rating in PLANTED.target])
    result = cli.invoke("check", *options)
    assert result.exit_code == 1
    assert "mean rating" in result.stdout
    assert "columns swapped?" in result.stderr


def test_swapped_columns_are_spotted_even_where_numbered_ids_overlap():
    source = [(int(user[1:]), int(item[1:]), rating) for user, item, rating in PLANTED.source]
    target = [(int(item[1:]), int(user[1:]), rating) for user, item, rating in PLANTED.target]
    assert "user and item columns of the target are swapped" in warnings(target, source)[0][1]
    [(_, text)] = warnings([(user, int(rating), int(item[1:])) for user, item, rating in PLANTED.target])
    assert "The items are 5 small numbers" in text


def test_a_source_of_noise_does_not_agree():
    planted = cross_domain(150, noise_source=True)
    [(_, text)] = warnings(planted.target, planted.source)
    assert "do not agree" in text


@pytest.mark.parametrize(
    ("first", "second"),
    [("Ann", "ann"), ("7", "007"), ("7", "7.0"), ("1000", "1,000"), ("O'Neil", "O\u2019Neil"), ("a b", "a  b")],
)
def test_ids_that_differ_only_in_spelling(first, second):
    [(_, text)] = warnings([(first, "x", 1), (second, "x", 2), ("70", "x", 3), ("7.5", "x", 3)])
    assert text.startswith("1 of the users")
    assert repr(first) in text
    assert repr(second) in text
    [(_, text)] = warnings([*PLANTED.target, (first, "t0", 1)], [*PLANTED.source, (second, "s0", 1)])
    assert f"{second!r} and {first!r}" in text


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 99], "99"),
        ([-10, -3.5, 0, 9.9, *[99] * 10], "99"),
        ([-99, 1, 2, 3, 4, 5], "-99"),
        ([-1, 1, 2, 3, 4, 5, 98, 99], "98 or 99"),
        ([-1, *range(1, 11)], "-1"),
        ([1, 2, 3, 4, 5, 9], "9"),
        ([0] * 11 + [*range(1, 8)], "0"),
        ([*range(11)], None),
        ([-1, 0, 1], None),
        ([-1, 1], None),
        ([1, 2, 5], None),
        ([1, 3, 5, 7, 9], None),
        ([*range(100)], None),
    ],
)
def test_a_likely_code_for_missing(values, codes):
    rows = [(f"u{row}", "x", value) for row, value in enumerate(values)]
    found = [text for _, text in warnings(rows)]
    assert [f"{codes} in " in text for text in found] == ([True] if codes else [])
    assert "warning" not in core.describe_dataset({"target": {"data": rows, "scale": [-99, 99]}})["fact"]


def test_criteria_that_say_nothing():
    rows = [("a", "x", 1, 1, None, 2), ("b", "x", 2, 2, None, 3), ("c", "x", 3, 3, None, 4), ("d", "x", 3, 3, None, 99)]
    assert [text[:30] for _, text in warnings(rows)] == [
        "The rooms is 99 in 1 of the ro",
        "Criterion 'value' is a copy of",
        "Criterion 'service' is blank i",
    ]


def test_a_product_in_both_domains_is_found_by_its_raters_or_its_name():
    twins = [(user, f"copy of {item}", rating) for user, item, rating in PLANTED.target if item in ("t3", "t4")]
    everyone = [(f"u{user}", "bestseller", 4) for user in range(20, 150)]
    hit = [(user, "hit", rating) for user, _, rating in everyone]
    [(count, text)] = warnings(PLANTED.target + hit, PLANTED.source + twins[1:] + everyone)
    assert count == 2
    assert "'t3' and 'copy of t3'" in text or "'t4' and 'copy of t4'" in text
    both = [("u30", "B00X4WHP5E", 3), ("u30", "1", 3)]
    [(count, text)] = warnings(PLANTED.target + both, PLANTED.source + both)
    assert count == 1
    assert "B00X4WHP5E" in text


def test_strict_fails_on_a_warning_and_a_model_setting_is_refused(cli):
    write_csv("t.csv", [("a", "x", 1), ("b", "x", 1)])
    assert "implicit: true" in cli("check", "--target", "t.csv").stdout
    assert "implicit: true" in cli.error("check", "--target", "t.csv", "--strict")
    assert "not factors" in cli.error("check", "--target", "t.csv", "--set", "factors=3")
    assert "did you mean 'shop'" in cli.error("check", "--dataset", "shp")
