import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ["TAPDECK_ATTACHED"] = "0"


@pytest.fixture(scope="session")
def corpus():
    """The folder of real captures, which belong to others and so are not in this repository."""
    if not os.environ.get("TAPDECK_CORPUS"):
        pytest.skip("Set TAPDECK_CORPUS to the folder of real captures.")
    return Path(os.environ["TAPDECK_CORPUS"])
