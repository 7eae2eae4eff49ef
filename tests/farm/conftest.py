import pytest

from tests.support.farm import running_farm

PHONE = "sim:api=28,size=412x892,dpi=160"


@pytest.fixture(scope="package")
def services(tmp_path_factory):
    """Whoever kills a part starts it again."""
    with running_farm(tmp_path_factory.mktemp("farm"), s3=True) as farm:
        yield farm


@pytest.fixture(scope="package")
def _parts(services):
    parts = services.web(wait=False), services.worker("worker", {"phone": PHONE}, wait=False)
    return [part.wait() for part in parts]


@pytest.fixture
def web(_parts):
    return _parts[0]


@pytest.fixture
def worker(_parts):
    return _parts[1]
