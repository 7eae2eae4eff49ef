from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sessions.review.inbox import Inbox

PAGE_SIZE = 25


@require_safe
def inbox(request: HttpRequest) -> HttpResponse:
    waiting = Inbox(request.user.get_username())
    trays: dict[str, tuple[str, Paginator[Any]]] = {
        "changes": ("Visual changes", Paginator(waiting.changes(), PAGE_SIZE)),
        "crashes": ("Crashes", Paginator(waiting.crashes(), PAGE_SIZE)),
        "divergences": ("Diverged steps", Paginator(waiting.divergences(), PAGE_SIZE)),
        "threads": ("Open comments", Paginator(waiting.threads(), PAGE_SIZE)),
    }
    if (tray := request.GET.get("tray", "")) not in trays:
        tray = next((name for name, (_, pages) in trays.items() if pages.count), "changes")
    page = trays[tray][1].get_page(request.GET.get("page"))
    return render(request, "review/inbox.html", {"trays": trays, "tray": tray, "page": page})
