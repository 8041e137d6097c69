import bz2
import gzip
import json
import logging
import lzma
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading import source

BODY = "7,Amélie,4.5\n007,Up,0\nNA,Up,3\n"
CLEAN = "user,item,rating\n" + BODY
EXPECTED = [("7", "Amélie", 4.5), ("007", "Up", 0), ("NA", "Up", 3)]
JSON_LINES = (
    '{"user": 7.0, "item": "Amélie", "rating": 4.5}\n\n{"rating": 0, "item": "Up", "user": "007"}\n'
    '{"user": "NA", "item": "Up", "rating": "3", "more": {"a/b": [1]}}\n'
)
SPELLINGS = {
    "clean": CLEAN,
    "no header": BODY,
    **{f"separator {each!r}": CLEAN.replace(",", each) for each in (";", "\t", "|", "::", " ", "   ", ", ")},
    **{f"separator {each!r}, no header": BODY.replace(",", each) for each in (";", "\t", "::", " ")},
    **{f"decimal comma with {each!r}": BODY.replace(",", each).replace(".", ",") for each in (";", "\t", " ")},
    "space and only decimal commas": "7 Amélie 4,5\n007 Up 0,0\nNA Up 3,0\n",
    "other order and names": "Stars,Note,Movie ID,USER_ID\n4.5,a; b,Amélie,7\n0,c; d,Up,007\n3,e; f,Up,NA\n",
    "RecBole": "user_id:token\titem_id:token\trating:float\n" + BODY.replace(",", "\t"),
    "title": "My ratings, by user and item\n\n" + CLEAN,
    "padded title": "Export,,\nRows,3,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n007", "\n\n  \n,,\n , , \n007") + ",,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.split()),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("5\n", "5\r"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "header again": CLEAN.replace("\n007", "\n\ufeffuser,item,rating\n007"),
    "some rows end in a separator": CLEAN.replace("0\n", "0,,\n"),
    "spaces around quotes": CLEAN.replace(",Up,", ', "Up" ,'),
    "backslashes before quotes": "user,item,rating,note\n" + BODY.replace("\n", ',"a \\"fine, good\\" one"\n'),
    "a backslash that ends a cell": "user,item,rating,note\n" + BODY.replace("\n", ',"C:\\"\n'),
    "JSON Lines": JSON_LINES,
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_rows(rows, content):
    assert rows(content) == EXPECTED


def test_windows_text_is_noticed_far_into_a_file(rows):
    assert rows(("u,i,1\n" * 20_000 + BODY).encode("cp1252"))[-3:] == EXPECTED


def test_short_utf_8_is_utf_8(rows):
    assert rows("2,ÑANDÚ,4\n4,ÅSE,1\n") == [("2", "ÑANDÚ", 4), ("4", "ÅSE", 1)]


def test_quoted_cells_that_look_like_rows_stay_cells(read):
    review = '"' + "x,y,3\n" * 30 + 'the ""end"""'
    content = "user,item,rating,review\n" + "".join(f"u{row},i{row % 7},4,{review}\n" for row in range(20_000))
    assert len(read(content).users.names) == 20_000
    with pytest.raises(TastebridgeError, match=f"line {31 * 20_000 + 2}: 'good'"):
        read(content + "a,b,good,\n")


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize(
    ("user", "item", "rating"),
    [(-7, "Zoë: {1}", 4.5), (2**70, "a,b", 4), (0, 'a "b" \\ c', 1e-7), ("007", 12, "3"), (3, "x", 2.0)],
)
def test_json_lines_that_are_alike_read_as_any_others(rows, separators, user, item, rating):
    objects = [{"user": 1, "item": "é", "rating": 2.5}, {"user": user, "item": item, "rating": rating}]
    expected = [(str(each["user"]), str(each["item"]), float(np.float32(each["rating"]))) for each in objects]
    lines = [json.dumps(each, separators=separators, ensure_ascii=False) + "\n" for each in objects]
    assert rows(lines[0] + lines[1]) == rows(lines[1] + lines[0])[::-1] == expected


def test_json_keys_and_types_may_change_far_into_a_file(read, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 100)
    views = '{"user": 7, "item": "2024-01-31", "event": "view"}\n' * 9
    last = '{"user": 18446744073709551615, "item": 7.0, "event": "buy", "rating": 4, "note": "NOTE"}\n'
    for note in ("", "long " * 500):
        records = read(views + last.replace("NOTE", note))
        assert (records.users.names, records.items.names) == (["18446744073709551615", "7"], ["2024-01-31", "7"])
        assert records.values[-1] == 4


def test_an_ordinary_file_is_not_copied(rows, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "absent")
    assert rows(CLEAN) == rows(JSON_LINES) == EXPECTED


def test_ids_and_the_order_of_dates_hold_across_batches(read, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr("tastebridge.core.data.reading.scan._FEWEST_TO_NUMBER", 5)
    users = [f"u{row * 7 % 11}" for row in range(200)]
    records = read("".join(f"{user},x{user},3,01/02/1980\n" for user in users) + " u0 ,y,3,13/02/1980\n")
    assert [records.users.names[code] for code in records.users.codes] == [*users, "u0"]
    assert records.times[-1] - records.times[0] == 12 * 86_400


def test_many_users_are_not_hashed_again_whenever_the_few_items_are(read, monkeypatch):
    scan, hashed = sys.modules["tastebridge.core.data.reading.scan"], []
    number = scan._IdNumbering.number
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(scan, "_FEWEST_TO_NUMBER", 5)
    monkeypatch.setattr(scan._IdNumbering, "number", lambda own: (hashed.append(len(own.distinct)), number(own)))
    assert len(read("".join(f"u{row},x{row % 2},3\n" for row in range(2000))).users.names) == 2000
    assert sum(hashed) < 2 * 2000


def test_settings_overrule_detection(rows):
    assert rows("Иван~a~1\n".encode("cp1251"), encoding="cp1251", separator="~") == [("Иван", "a", 1)]
    assert rows("user,item\na,b\n", header=False) == [("user", "item"), ("a", "b")]
    assert rows("1,2,3\n4,5,1\n", header=True, columns={"user": 1, "item": 2, "rating": 3}) == [("4", "5", 1)]
    assert rows("made,by,me\n" + CLEAN, header=2) == EXPECTED
    assert rows('a\t"Heat" 2\t1\n', quoted=False) == [("a", '"Heat" 2', 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "a,b,1,2\n", "line 5: 'a,b,1,2' has more than 3 columns"),
        (CLEAN + "\n\na,b\n", "line 7: 'a,b' has fewer than 3 columns"),
        (CLEAN + '"a\nb",c,1\n\nd,e\n', "line 8: 'd,e' has fewer"),
        ("Title\n\n" + CLEAN + '"a\nb",c,1\n\n,,\nd,e,good\n', "line 11: 'good' in column 'rating'"),
        (BODY.replace(",", "::") + "a::b\n", "line 4: 'a::b' has fewer"),
        ("user,item,rating\na,b,4,5\nc,d,3,5\n", "line 2: .* more than 3"),
        (CLEAN + ",b,1\n", "line 5: column 'user' is blank"),
        (CLEAN + '"a"b,c,1\n', "line 5: stray quotation mark"),
        ("a,b\nc,d\nuser,item\ne,f\n", "line 1 looks like data"),
        (JSON_LINES + '{"user": 1, "item"\n', "line 5: not a JSON object"),
        (JSON_LINES + '{"user": 1, "rating": 2}\n', "line 5: column 'item' is blank"),
        ("// Exported\n" + JSON_LINES * 2, "line 1: not a JSON object"),
        ('[{"user": 1}]', "JSON Lines"),
        ("", "no rows"),
        ("user,item,rating\n", "no rows"),
        (bytes(range(256)), "encoding"),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "utf-16-le"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("a," * 2000 + "b\n", "limit is 1,000"),
        (CLEAN + "x" * (source.MAX_LINE + 1), "line 5 is longer than"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_faults_are_named_with_their_file_and_line(read, content, message):
    with pytest.raises(TastebridgeError, match=f"table0.csv.*{message}"):
        read(content)


def test_skipped_rows_are_counted_and_leave_no_ids(read, caplog):
    with caplog.at_level(logging.WARNING, "tastebridge"):
        records = read(CLEAN + "a\nb,c,1,2\nd,e,good\n", skip_bad_rows=True)
    assert sorted(records.users.names) == ["007", "7", "NA"]
    assert records.detected["rows skipped"] == "3"
    assert "line 5" in caplog.text
    assert "line 7" in caplog.text


@pytest.mark.parametrize("rows_after", [2, 1_500_000])
def test_an_open_quote_is_never_skipped_as_one_row(read, rows_after):
    with pytest.raises(TastebridgeError, match=r"line 5: stray quotation mark"):
        read(CLEAN + 'a,"b,1\n' + "c,d,2\n" * rows_after, skip_bad_rows=True)


def test_a_decompression_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "ANY_EXPANSION_BELOW", 1 << 20)
    with pytest.raises(TastebridgeError, match="200 times its own size"):
        read(gzip.compress(b"a,b,1\n" * 500_000))


@pytest.mark.parametrize("name", ["r*.csv", "r[1].csv", 'it\'s "r".csv', "s3://bucket/r.csv", "user=1/r.parquet"])
def test_a_path_names_one_local_file(rows, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("r1.csv").write_text("other,file,1\n")
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(CLEAN.encode())
    assert rows(Path(name)) == EXPECTED


def test_a_missing_file_is_named(read, tmp_path):
    with pytest.raises(TastebridgeError, match=r"absent\.csv: No such file"):
        read(tmp_path / "absent.csv")


def test_a_pipe_is_read(rows):
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(CLEAN.encode()))
    os.close(writing)
    assert rows(Path(f"/dev/fd/{reading}")) == EXPECTED
    os.close(reading)


def test_standard_input_is_read_without_pandas():
    script = """
import sys
from tastebridge.core.data.reading import RatingsFile, read_ratings
assert "pyarrow" not in sys.modules
print(read_ratings(RatingsFile.model_validate("-")).values.tolist(), "pandas" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], input=CLEAN.encode(), capture_output=True, check=True)
    assert result.stdout.strip() == b"[4.5, 0.0, 3.0] False"
