from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from devices import leases
from sessions import farm
from sessions.demo import tours


@require_safe
def devices(request: HttpRequest) -> HttpResponse:
    holders, catalogue = leases.holders(), farm.catalogue()
    rows = [(device, holders.get(device.identity or "")) for device in catalogue.listings()]
    context = {"devices": rows, "file": catalogue.file, "has_file": catalogue.file.exists()}
    return render(request, "devices/list.html", context)


@require_POST
def add_simulated(request: HttpRequest) -> HttpResponse:
    tours.declare_devices()
    return redirect("devices")
