"""Work under way, which is no part of the log."""

from django.db import models


class Job(models.Model):
    """A session that some process is running. It lapses if that process stops renewing it."""

    stream = models.UUIDField(primary_key=True)
    expires_at = models.DateTimeField()
    stop_requested = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.stream)


class DoomedBlob(models.Model):
    """A deleted session used it. Storing the same content again takes it off this list."""

    digest = models.CharField(primary_key=True, max_length=64)
    since = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest
