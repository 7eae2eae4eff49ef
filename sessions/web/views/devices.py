from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from devices import leases
from devices.android import scrcpy
from devices.errors import TapdeckError
from sessions import farm
from sessions.demo import tours
from sessions.web.access import testers_only


@require_safe
def devices(request: HttpRequest) -> HttpResponse:
    holders, catalogue = leases.holders(), farm.catalogue()
    rows = [(device, holders.get(device.identity or "")) for device in catalogue.listings()]
    context = {"devices": rows, "file": catalogue.file, "has_file": catalogue.file.exists()}
    context |= {"scrcpy_missing": bool(catalogue.scrcpy.problem), "scrcpy_version": scrcpy.VERSION}
    return render(request, "devices/list.html", context)


@require_POST
@testers_only
def add_simulated(request: HttpRequest) -> HttpResponse:
    tours.declare_devices()
    return redirect("devices")


@require_POST
@testers_only
def set_up(request: HttpRequest) -> HttpResponse:
    try:
        if farm.catalogue().scrcpy.problem:
            farm.catalogue().scrcpy.download()
    except TapdeckError as error:
        messages.error(request, str(error))
    return redirect("devices")
