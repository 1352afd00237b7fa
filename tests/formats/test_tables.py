import numpy as np
import pytest

from stumpc import Error
from stumpc.formats.tables.cells import as_cell
from stumpc.formats.tables.rows import read_rows
from stumpc.formats.tables.sheets import read_table
from stumpc.formats.text import read_text
from stumpc.model import Columns

NAMED, UNNAMED = Columns(3, ("mean radius", "area", "age")), Columns(3)
ROWS = [[1.5, 1234.25, 3], [-0.125, np.nan, 40]]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "samples.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("columns", [NAMED, UNNAMED])
@pytest.mark.parametrize(
    "text",
    [
        "mean radius,area,age\n1.5,1234.25,3\n-0.125,,40\n",
        "1.5,1234.25,3\n-0.125,nan,40",
        "1.5,1234.25,3,\n-0.125,nan,40,\n",
        "1.5 1234.25 3\n-1.25e-1 nan 40\n",
        "\ufeffmean radius,area,age\r\n1.5,1234.25,3\r\n-0.125,NA,40\r\n",
        "mean radius,area,age\r1.5,1234.25,3\r-0.125,#N/A,40\r",
        "Mean Radius;AREA;Age\n1,5;1.234,25;3\n-0,125;;40\n",
        "mean radius;area;age\n1,5;1234,25;3\n-0,125;NA;40\n",
        "sep=;\nmean_radius;area;age\n1.5;1234.25;3\n-0.125;;40\n",
        "mean radius\tarea\tage\n1,5\t1\u00a0234,25\t3\n\u22120,125\t\t40\n",
        '"mean radius", "area", "age"\n"1.5", "1,234.25", 3\n -0.125 , , 40\n',
        "Survey,,,\nYear,2024,,\n,,,\nmean radius,area,age,\n\n1.5,1234.25,3,\n,,,\n-0.125,,40,\n",
        "Survey\n\nmean radius|area|age\n1.5|1234.25|3\n-0.125||40\n\n\n",
        ",mean radius,area,age\n0,1.5,1234.25,3\n1,-0.125,,40\n",
        "mean radius,area,age,Label\n1.5,1234.25,3,yes\n-0.125,,40,no\n",
    ],
)
def test_spreadsheet_forms_give_the_same_rows(saved, text, columns):
    np.testing.assert_array_equal(read_rows(saved(text), columns), ROWS)


def test_columns_go_by_name_and_others_are_ignored(saved):
    path = saved("id,age,mean radius,area\nann,3,1.5,1234.25\nbob,40,-0.125,\n")
    np.testing.assert_array_equal(read_rows(path, NAMED), ROWS)


def test_numbered_headings_are_not_a_sample(saved):
    path = saved(",0,1,2\n0,1.5,1234.25,3\n1,-0.125,,40\n")
    np.testing.assert_array_equal(read_rows(path, UNNAMED), ROWS)


@pytest.mark.parametrize(("header", "label"), [("a,Sick,b,c\n", "sick"), ("", "2")])
def test_a_label_column_is_left_out(saved, header, label):
    path = saved(f"{header}1.5,1,1234.25,3\n-0.125,0,,40\n")
    np.testing.assert_array_equal(read_rows(path, UNNAMED, label), ROWS)


def test_categories_become_their_places(saved):
    columns = Columns(3, ("a", "b", "c"), "float32", (("red", "NA"), (10, 20), ()))
    rows = read_rows(saved("a,b,c\nNA,20.0,TRUE\nteal,10,false\nRed,,2\n"), columns)
    np.testing.assert_array_equal(rows, [[1, 1, 1], [np.nan, 0, 0], [0, np.nan, 2]])
    assert rows.dtype == np.float32


def test_a_table_keeps_text_and_line_numbers(saved):
    table = read_table(saved("Boxes\n\nimage;x;y\na b.png;1;2\n\nc.png;3;4\n"), ("x", "y"))
    assert (table.header, table.lines) == (["image", "x", "y"], [4, 6])
    assert list(table.rows) == [["a b.png", "1", "2"], ["c.png", "3", "4"]]


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("", NAMED, "empty"),
        ("mean radius,age\n1,2\n", NAMED, "missing: 'area'"),
        ("mean radius,area,age,area\n1,2,3,4\n", NAMED, "'area' does not have one heading"),
        ("id,mean radius,area,age\na,1,2,3\nTotal,1,2,3\n", NAMED, "line 3 .* totals"),
        ("1,2\n3,4\n", UNNAMED, "takes 3 columns, but the file has 2"),
        ("1,2,3,4\n", UNNAMED, "if one holds labels"),
        ("a,b,c\n1,2,3\n4,5\n", UNNAMED, "line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n", UNNAMED, "line 3 has 4 cells"),
        ("a,b,c\n1,2,3\n4,5 kg,6\n", UNNAMED, "line 3, column 'b': '5 kg' is not a number"),
        ("a;b;c\n1,234;2;3\n", UNNAMED, "could be 1234 or 1.234"),
        ("a;b;c\n1.234;2;3\n", UNNAMED, "could be 1.234 or 1234"),
        ("a;b;c\n1,5;2.5;3\n", UNNAMED, "another decimal mark"),
        (b"PK\3\4\0", UNNAMED, "not plain text"),
    ],
)
def test_faults_name_the_file_and_the_cause(saved, content, columns, cause):
    with pytest.raises(Error, match=rf"samples\.csv: .*{cause}"):
        read_rows(saved(content), columns)


def test_size_limit(saved):
    with pytest.raises(Error, match="larger than the limit"):
        read_text(saved("1,2,3\n4,5,6\n"), 10)


def test_formulas_stay_text():
    assert list(map(as_cell, ("=1+1", "@x", "-1", -1, "a"))) == ["'=1+1", "'@x", "-1", -1, "a"]
