import json

import msgspec
import numpy as np
import pytest

from app.body.numbers import plain_numbers

CELLS = (np.random.default_rng(0).normal(size=120_000) * 10.0 ** np.arange(-30, 10).repeat(3000)).tolist()


@pytest.mark.parametrize("spelling", [{}, {"separators": (",", ":")}, {"indent": "\t"}])
def test_numbers_equal_those_of_the_standard_parser_to_the_last_bit(spelling):
    text = json.dumps([None, 0, -7, *CELLS, 2**53 - 1, None], **spelling)
    np.testing.assert_array_equal(plain_numbers(msgspec.Raw(text.encode())), np.array(json.loads(text), dtype=float))


@pytest.mark.parametrize("odd", ['"12"', '"1,2,3"', '"null"', "true", "[1, 2, 3]", "{}", str(2**53 + 1), "1e999"])
@pytest.mark.parametrize("position", [0, 60_000, 120_000])
def test_any_other_cell_leaves_the_column_to_the_careful_reader(odd, position):
    cells = [*map(repr, CELLS[:position]), odd, *map(repr, CELLS[position:])]
    assert plain_numbers(msgspec.Raw(f"[{','.join(cells)}]".encode())) is None
