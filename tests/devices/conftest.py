from contextlib import ExitStack

import pytest

from devices.catalogue import Catalogue


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    catalogue = Catalogue(tmp_path_factory.mktemp("devices"))
    yield catalogue
    catalogue.close()


@pytest.fixture
def simulated(catalogue):
    """Makes a device that no other test has touched."""
    with ExitStack() as stack:
        yield lambda options: stack.enter_context(
            catalogue.open(f"sim:size=412x892,dpi=160,{options}")
        )
    catalogue.close()
