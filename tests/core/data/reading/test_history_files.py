import pytest

from tastebridge.core.data.reading import HistoryFile, read_history


@pytest.fixture
def history(write):
    def history(content, criteria=()):
        return read_history(HistoryFile(path=write(content)), {"Up", "7"}, criteria)

    return history


@pytest.mark.parametrize(
    ("content", "users", "values"),
    [
        ("Up\n7\n", ["new"], None),
        ("Up,4\n7,5\n", ["new"], [4, 5]),
        ("Stars;Film\n4;Up\n5,0;7\n", ["new"], [4, 5]),
        ("Up,4,2024-04-24\n7,5,2024-04-03\n", ["new"], [4, 5]),
        ("Up,2024-04-24\n7,2024-04-03\n", ["new"], None),
        ("7,Up,2024-04-24\n7,7,2024-04-03\n", ["7"], None),
        ("ann,Up\nbo,7\n", ["ann", "bo"], None),
        ("ann,Up,4\nbo,7,5\n", ["ann", "bo"], [4, 5]),
    ],
)
def test_one_persons_history_needs_no_user_column(history, content, users, values):
    records = history(content)
    assert (records.users.names, records.items.names) == (users, ["7", "Up"])
    assert values == (None if records.values is None else records.values.tolist())


def test_domains_and_the_models_criteria_are_found_by_name(history):
    records = history("item,rating,Domain,Plot\nUp,4,source,2\n", ["plot", "acting"])
    assert (records.domains.names, list(records.criteria)) == (["source"], ["plot"])


def test_a_column_that_may_hold_users_is_pointed_out(history, caplog):
    assert history("kunde,item,rating\nann,Up,4\nbo,7,5\n").users.names == ["new"]
    assert "without column 'kunde'; if that holds users" in caplog.text
