"""Everything adjustable comes from the environment; docs/configuration.md lists it."""

import os
from pathlib import Path

import dj_database_url

from farmsite.home import prepare_home, secret_key

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside this package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TAPDECK_HOME = prepare_home()

SECRET_KEY = secret_key(TAPDECK_HOME)
DEBUG = os.environ.get("TAPDECK_DEBUG") == "1"
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    *os.environ.get("TAPDECK_HOSTS", "").replace(",", " ").split(),
]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "devices",
    "sessions",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "sessions.web.middleware.ProblemPageMiddleware",
]

ROOT_URLCONF = "farmsite.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DATABASES = {
    "default": dj_database_url.config()
    if os.environ.get("DATABASE_URL")
    else {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": TAPDECK_HOME / "tapdeck.sqlite3",
        "OPTIONS": {
            # FULL makes a commit durable before a page calls it saved.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            # A deferred transaction that later writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
        # Threads and child processes cannot share the default in-memory test database.
        "TEST": {"NAME": TAPDECK_HOME / "test.sqlite3"},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": {
        "BACKEND": "sessions.log.blobs.DurableStorage",
        "OPTIONS": {"location": TAPDECK_HOME / "blobs"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "sesame.backends.ModelBackend",
]
SESAME_MAX_AGE = 24 * 60 * 60
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "sign-in"
# Cookies ignore the port, so the default names would clash with any other local Django site.
SESSION_COOKIE_NAME = "tapdeck_session"
CSRF_COOKIE_NAME = "tapdeck_csrf"

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["stderr"]},
}
