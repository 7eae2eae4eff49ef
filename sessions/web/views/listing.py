from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from sessions import jobs
from sessions.models import Session

PAGE_SIZE = 25
REPLAYS_SHOWN = 4


@require_safe
def sessions(request: HttpRequest) -> HttpResponse:
    jobs.end_abandoned()
    latest = Prefetch("replays", Session.objects.all()[:REPLAYS_SHOWN], to_attr="latest_replays")
    recordings = Session.objects.filter(kind=Session.Kind.RECORDING).prefetch_related(latest)
    page = Paginator(recordings, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "sessions/list.html", {"page": page})
