from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from devices.errors import TapdeckError
from sessions import farm, jobs
from sessions.models import Session
from sessions.web.forms import RecordingForm


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        form = RecordingForm(initial={"device": request.GET.get("device")})
    elif (form := RecordingForm(request.POST, request.FILES)).is_valid() and (
        session := form.start(request.user.get_username())
    ):
        return redirect("recorder", session.id)
    return render(request, "sessions/new.html", {"form": form})


@require_safe
def installed_apps(request: HttpRequest) -> HttpResponse:
    device, packages, problem = request.GET.get("device", ""), [], ""
    try:
        if device in [listing.name for listing in farm.catalogue().listings()]:
            packages = farm.installed_apps(device)
    except TapdeckError as error:
        problem = str(error)
    context = {"device": device, "packages": packages, "problem": problem}
    return render(request, "sessions/apps.html", context | {"chosen": request.GET.get("package")})


@require_safe
def recorder(request: HttpRequest, session_id: UUID) -> HttpResponse:
    jobs.end_abandoned()
    session = get_object_or_404(Session, id=session_id, kind=Session.Kind.RECORDING)
    if not session.is_live:
        return redirect(session)
    context = {"session": session, "in_control": session.actor == request.user.get_username()}
    return render(request, "sessions/recorder.html", context)
