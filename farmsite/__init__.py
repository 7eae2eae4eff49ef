"""The Django project: settings, URLs, accounts and the command line."""
