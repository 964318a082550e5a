import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Each of the two processes has one core.
gc.set_threshold(100_000)  # Or a sixth of the time goes to looking through the libraries' objects.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def without_needless_work():
    """Spare PyTensor half a minute of compiling draws in C, and as much of recording stacks."""
    import pytensor

    pytensor.config.cxx = ""
    pytensor.config.traceback__limit = 0
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is not beside the checkout")
    return SHARED_DATA
