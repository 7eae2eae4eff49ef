from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "test_sessions"  # Django owns the label "sessions"
