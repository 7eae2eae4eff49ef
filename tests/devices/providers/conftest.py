import pytest

from devices.catalogue import Catalogue
from tests.support.stand_ins import stand_ins


@pytest.fixture
def tools(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    with stand_ins(tmp_path / "tools", home) as tools:
        for name, value in tools.env.items():
            monkeypatch.setenv(name, value)
        yield tools


@pytest.fixture
def providers(tools):
    """Each call gives those of another Tapdeck process on the same home."""
    catalogues = []

    def of_new_process():
        catalogues.append(Catalogue(tools.home))
        return catalogues[-1].providers

    yield of_new_process
    for catalogue in catalogues:
        catalogue.close()
