import pytest

from tests.support.people import browser_of, person


@pytest.fixture(autouse=True)
def _quick_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def admin(db):
    return person("admin")


@pytest.fixture
def admins_browser(admin):
    return browser_of(admin)
