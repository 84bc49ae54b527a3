"""Marks inside a number are read as its writer meant them, or called ambiguous."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdefit._errors import InputError
from tests.reading import PROPERTY, curves


def values(cells, separator=";", **keys):
    text = f"t{separator}u\n" + "".join(f"{n}{separator}{cell}\n" for n, cell in enumerate(cells))
    return curves(text, **keys)[0][1]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("mark", " \xa0\u202f\u2009'’")
@pytest.mark.parametrize("cells", [["70_020", "61_476"], ["70_02", "0_5", "3"], ["-1_250", "987"]])
def test_a_lone_space_or_apostrophe_is_ambiguous(cells, mark, separator):
    written = cells[0].replace("_", ".")
    with pytest.raises(InputError, match=rf"line 2.*(space|apostrophe) may mark decimals.*write {written}"):
        values([cell.replace("_", mark) for cell in cells], separator)


@pytest.mark.parametrize(
    "text",
    [
        "Bench test\nDate, u\n2020-08-18 08:00:00,70 020\n2020-08-18 09:00:00,61 476\n",
        "t,u\n0.5,70 020\n1.5,61 476\n",
        "t;u\n0;70 020\n1;61.476\n",
    ],
)
def test_other_cells_do_not_settle_a_space(text):
    with pytest.raises(InputError, match="'70 020' is ambiguous"):
        curves(text)


@pytest.mark.parametrize(
    ("cells", "keys", "expected"),
    [
        (["69 557", "987"], {"decimal": ","}, [69557, 987]),
        (["69 557", "1 234,5"], {}, [69557, 1234.5]),
        (["69'557", "1'234'567"], {}, [69557, 1234567]),
        (["69.557", "1.234.567"], {}, [69557, 1234567]),
        (["69.557", "1.234"], {}, [69.557, 1.234]),
        (["987", "1.234"], {"decimal": ","}, [987, 1234]),
        (["987", "1.234"], {"decimal": "."}, [987, 1.234]),
        (["987", "1.234", "0.5"], {}, [987, 1.234, 0.5]),
    ],
)
def test_the_column_or_the_entry_settles_a_mark(cells, keys, expected):
    assert values(cells, **keys) == expected


def test_points_that_mark_thousands_in_one_column_do_so_in_the_next():
    assert curves("t;u\n1.000.000;1.234\n2.000.000;2.345\n") == [([1e6, 2e6], [1234, 2345])]


def test_a_comma_in_a_title_does_not_separate_the_rows():
    assert curves("Rod, run 3\nt u\n0 20,5\n1 21,25\n") == [([0, 1], [20.5, 21.25])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t;u\n0;987\n1;1.234\n", "line 3.*the point may mark"),
        ("t;u;gain\n0.5;1.234;0,5\n1.5;2.345;0,5\n", "line 2.*the point may mark"),
        ("t;u\n0;1,234 567\n1;2,345 678\n", "line 2.*not a number"),
    ],
)
def test_marks_that_disagree_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        curves(text)


@settings(PROPERTY, max_examples=200)
@given(
    numbers=st.lists(st.integers(-(10**8), 10**8), min_size=2, max_size=5),
    digits=st.integers(0, 4),
    marks=st.sampled_from(["_.", "_,", "_ ", "_'", ",.", ".,", " ,", " .", "'.", "\xa0,"]),
    separator=st.sampled_from(";\t,"),
)
def test_any_marks_are_read_right_or_called_ambiguous(numbers, digits, marks, separator):
    if marks == ".," and not digits:
        digits = 1  # a column of nothing but 1.234 has decimal points
    expected = [number / 10**digits for number in numbers]
    spelling = str.maketrans({",": marks[0].strip("_"), ".": marks[1]})
    cells = [f"{number:,.{digits}f}".translate(spelling) for number in expected]
    try:
        assert values([f'"{cell}"' if separator in cell else cell for cell in cells], separator) == expected
    except InputError as error:
        assert "ambiguous" in str(error)
