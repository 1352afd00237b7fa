import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from stumpc import Error
from stumpc.formats.arrays import as_samples
from stumpc.model import Columns, Window

WINDOW, COLUMNS = Window(4, 3), Columns(3, ("a_b", "c", "d"), "float32")
PATCHES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
ROWS = np.array([[1, 2, 3], [4, np.nan, 6]], np.float32)
FRAME = pd.DataFrame(ROWS, columns=COLUMNS.names)


def assert_ready(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
    assert type(found) is np.ndarray and found.flags.c_contiguous and found.flags.aligned


def test_ready_arrays_pass_untouched():
    assert as_samples(WINDOW, PATCHES) is PATCHES
    assert as_samples(COLUMNS, ROWS) is ROWS


@pytest.mark.parametrize(
    "X",
    [
        PATCHES.reshape(2, 12),
        PATCHES[..., None],
        PATCHES.tolist(),
        np.asfortranarray(PATCHES * 1.0),
    ],
)
def test_patches_in_any_layout(X):
    assert_ready(as_samples(WINDOW, X), PATCHES)
    assert_ready(as_samples(WINDOW, X[0]), PATCHES[:1])
    assert_ready(as_samples(WINDOW, X[:0]), PATCHES[:0])


@pytest.mark.parametrize(
    "X",
    [
        np.asfortranarray(ROWS),
        ROWS.astype(">f8"),
        ROWS.repeat(2, 1)[:, ::2],
        np.frombuffer(b"." + ROWS.tobytes(), np.float32, offset=1).reshape(2, 3),
        np.ma.masked_equal([[1, 2, 3], [4, 5, 6]], 5),
        [[1, 2, 3], [4, None, 6]],
        FRAME,
        pd.DataFrame(ROWS),
        FRAME.convert_dtypes(),
        {"d": [3, 6], "c": [2, None], "a_b": [1, 4]},
        FRAME[["d", "a_b", "c"]].assign(name="text").rename(columns={"a_b": "A b"}),
    ],
)
def test_rows_in_any_layout(X):
    assert_ready(as_samples(COLUMNS, X), ROWS)


@pytest.mark.parametrize("row", [ROWS[0], (1, 2, 3), FRAME.iloc[0][::-1]])
def test_one_row(row):
    assert_ready(as_samples(COLUMNS, row), ROWS[:1])


def test_values_beyond_float32_become_infinite():
    assert as_samples(COLUMNS, [1e300, -1e300, 0]).tolist() == [[np.inf, -np.inf, 0]]


def test_categories_go_by_value_in_frames_and_by_place_in_numbers():
    columns = Columns(2, ("size", "colour"), categories=((20, 10), ("red", "blue")))
    frame = pd.DataFrame({"colour": ["blue", "teal", None], "size": [10, 20, 30]}, dtype="category")
    assert_ready(as_samples(columns, frame), np.array([[1, 1], [0, np.nan], [np.nan, np.nan]]))
    assert as_samples(columns, [10, "red"]).tolist() == as_samples(columns, [1, 0]).tolist()


def test_a_none_beside_codes_is_only_a_missing_value():
    columns = Columns(2, categories=((20, 10), ("red", "blue")))
    np.testing.assert_array_equal(as_samples(columns, [[None, 1], [1, 0]]), [[np.nan, 1], [1, 0]])


@pytest.mark.parametrize(
    ("source", "X", "cause"),
    [
        (WINDOW, PATCHES.swapaxes(1, 2), r"\(N, 3, 4\), but .* \(2, 4, 3\)"),
        (WINDOW, PATCHES / 255, "whole numbers from 0 to 255"),
        (WINDOW, PATCHES - 1.0, "whole numbers from 0 to 255"),
        (WINDOW, None, "shape"),
        (COLUMNS, ROWS[:, :2], "takes 3 columns, but the samples have 2"),
        (Columns(2), FRAME, "takes 2 columns, but the samples have 3"),
        (COLUMNS, FRAME[["a_b", "d"]], "column is missing: 'c'"),
        (COLUMNS, FRAME[["a_b", "c", "d", "c"]], "'c' does not have one heading"),
        (COLUMNS, FRAME.assign(c="red"), "column 'c' must hold numbers"),
        (COLUMNS, FRAME.assign(c=pd.Timestamp(0)), "column 'c' must hold numbers"),
        (Columns(1, categories=(("red",),)), pd.DataFrame([0]), "they are text, such as 'red'"),
        (COLUMNS, ROWS * 1j, "complex"),
        (COLUMNS, [[1, 2, 3], [4]], "differ in length"),
        (COLUMNS, sparse.csr_array(ROWS), "sparse"),
    ],
)
def test_wrong_samples(source, X, cause):
    with pytest.raises(Error, match=cause):
        as_samples(source, X)
