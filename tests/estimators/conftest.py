import pytest
import scipy.linalg  # noqa: F401  (Its BLAS must be loaded before it can be limited.)
from threadpoolctl import threadpool_limits

pytest.register_assert_rewrite("tests.estimators.simulated", "tests.estimators.post.counterfactuals")


@pytest.fixture(scope="module", autouse=True)
def _serial_blas():
    """The reference calculations multiply many small matrices, on which BLAS threads only spin."""
    with threadpool_limits(1, "blas"):
        yield
