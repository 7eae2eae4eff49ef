import pytest

from tests.support.people import browser_of, person


@pytest.fixture
def admin(db):
    return person("admin")


@pytest.fixture
def admins_browser(admin):
    return browser_of(admin)
