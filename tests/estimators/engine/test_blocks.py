"""The quick ways through a block give what the plain ones do."""

import multiprocessing
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from estimators.control import Control, controlled
from estimators.engine.frame import Frame
from estimators.engine.linalg import cross, crosses
from estimators.engine.rows import MemoryRows
from estimators.engine.threads import sum_over

SEEDED = settings(derandomize=True, deadline=None, max_examples=60)


@SEEDED
@given(columns=st.integers(1, 35), rows=st.integers(1, 40_000), weighted=st.booleans())
def test_a_cross_product_equals_its_definition(columns, rows, weighted):
    random = np.random.default_rng(rows)
    x, weights = random.integers(-9, 9, (columns, rows)), random.integers(-3, 9, rows)
    found = cross(x.astype(float), weights.astype(float) if weighted else None)
    np.testing.assert_allclose(found, (x * weights if weighted else x) @ x.T, rtol=1e-12, atol=1e-9)


@SEEDED
@given(columns=st.integers(1, 15), rows=st.integers(1, 300), count=st.integers(1, 20))
def test_many_cross_products_equal_their_definition(columns, rows, count):
    random = np.random.default_rng(rows)
    x, weights = random.integers(-9, 9, (columns, rows)), random.integers(-3, 9, (count, rows))
    found = list(crosses(x.astype(float), list(weights.astype(float))))
    np.testing.assert_array_equal(found, np.einsum("wr,ir,jr->wij", weights, x, x))


@SEEDED
@given(size=st.integers(1, 300_000), block_rows=st.integers(50, 40_000), threads=st.integers(1, 9))
def test_blocks_hold_each_row_once(size, block_rows, threads):
    cuts = Frame({}, range(size)).cuts(block_rows, threads)
    assert [cut.start for cut in cuts] == [0, *(cut.stop for cut in cuts[:-1])]
    assert cuts[-1].stop == size
    assert all(0 < cut.stop - cut.start <= 1.2 * block_rows for cut in cuts)


@SEEDED
@given(size=st.integers(1, 5000), step=st.integers(2, 20), run=st.integers(1, 70))
def test_thinning_keeps_rows_whole(size, step, run):
    rows = np.arange(size)
    few = MemoryRows(Frame({"row": rows}, range(size), weights=rows + 0.5)).thinned(step, run)
    expected = rows[rows % (step * run) < run].tolist()
    assert few.values["row"].tolist() == list(few.positions) == (few.weights - 0.5).tolist() == expected


def add_in_threads():
    with controlled(Control(threads=2)):
        assert sum_over(range(10), int, threaded=True) == 45


@pytest.mark.skipif(sys.platform != "linux", reason="Forking is safe only here.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_threads_of_its_own():
    add_in_threads()
    child = multiprocessing.get_context("fork").Process(target=add_in_threads, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
