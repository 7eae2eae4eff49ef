from django.db import models


class Lease(models.Model):
    """Who may use a piece of hardware. The row outlives its holders, so that tokens only rise."""

    identity = models.CharField(primary_key=True, max_length=255)
    token = models.PositiveBigIntegerField(default=0)
    holder = models.TextField(default="")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.identity} held by {self.holder}"
