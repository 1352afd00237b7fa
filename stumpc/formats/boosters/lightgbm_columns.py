"""The columns of a LightGBM model.

Its file lists the values of a data frame's category columns in order, but not which those were.
"""

import json
import math
import re
from dataclasses import replace

from stumpc.formats.boosters.assembly import plain_values
from stumpc.formats.tables.categories import Categories, in_order, placed
from stumpc.formats.tables.cells import is_numeral
from stumpc.model import Columns


def read_columns(header: dict[str, str], footer: str) -> Columns:
    count, names = int(header["max_feature_idx"]) + 1, tuple(header["feature_names"].split(" "))
    if len(names) != count:
        raise ValueError(f"{len(names)} names are given for {count} columns")
    unnamed = all(name == f"Column_{index}" for index, name in enumerate(names))
    columns = Columns(count, () if unnamed else names, "float64", narrow_integers=True)
    stored = re.search(r"^pandas_categorical:(.*)", footer, re.MULTILINE)
    if (lists := json.loads(stored[1]) if stored else None) is None:
        return replace(columns, takes_codes=True)
    ranges = header["feature_infos"].split()
    if len(ranges) != count:
        raise ValueError(f"{len(ranges)} ranges are given for {count} columns")
    return _with_categories(columns, tuple(map(plain_values, lists)), ranges) if lists else columns


def _with_categories(columns: Columns, lists: tuple[Categories, ...], ranges: list[str]) -> Columns:
    needs, longest = list(map(_codes_seen, ranges)), max(map(len, lists))
    candidates = tuple(index for index, need in enumerate(needs) if need <= longest)
    places = in_order(lists, candidates, lambda values, index: needs[index] <= len(values))
    # By default the category columns are those split by sets. A wrong guess cannot pass for right
    # where the values are words.
    by_sets = [index for index in candidates if ranges[index][0] not in "[n"]
    worded = all(any(not is_numeral(str(value)) for value in values) for values in lists)
    if not places and worded and [needs[index] for index in by_sets] == list(map(len, lists)):
        places = by_sets
    columns = replace(columns, unplaced=lists, candidates=candidates)
    return placed(columns, places) if places else columns


def _codes_seen(seen: str) -> float:
    """How many categories a column must have had, from its range or its list of training values."""
    values = [] if seen == "none" else list(map(float, seen.strip("[]").split(":")))
    lowest = 0 if seen.startswith("[") else -1  # a list holds -1 for the missing ones
    are_codes = all(value >= lowest and value.is_integer() for value in values)
    return max(values, default=-1) + 1 if are_codes else math.inf
