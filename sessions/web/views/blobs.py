from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from sessions.log import blobs

# Never XML or HTML: what a device wrote must not run as a page of ours.
CONTENT_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "txt": "text/plain; charset=utf-8",
    "zip": "application/zip",
}


@require_safe
@cache_control(private=True, immutable=True, max_age=365 * 24 * 60 * 60)
def blob(request: HttpRequest, digest: str, kind: str) -> HttpResponse:
    try:
        return HttpResponse(blobs.get(digest), content_type=CONTENT_TYPES[kind])
    except blobs.MissingBlobError as error:
        raise Http404 from error
