from django import template
from django.urls import reverse

register = template.Library()


@register.filter
def blob(digest: str, kind: str) -> str:
    return reverse("blob", kwargs={"digest": digest, "kind": kind})


@register.filter
def seconds(ms: int) -> str:
    return f"{ms / 1000:.1f} s"


@register.filter
def megabytes(kb: int) -> str:
    return f"{kb / 1024:.1f} MB"


@register.filter
def breakable(device: str) -> str:
    """Lets a profile wrap between its parts."""
    return device.replace(",", ", ")
