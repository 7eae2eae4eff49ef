from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from devices.errors import BadInputError, TapdeckError


class ProblemPageMiddleware(MiddlewareMixin):
    """Our errors are sentences meant for users, so they get a page and not a bare 500."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TapdeckError):
            return None
        status = 400 if isinstance(error, BadInputError) else 503
        return render(request, "problem.html", {"problem": error}, status=status)
