import tempfile
from pathlib import Path

from django.http import HttpRequest
from ninja import File, Router, Schema, Status, UploadedFile
from ninja.responses import codes_4xx

from sessions import builds
from sessions.crashes import mappings
from sessions.web.api.auth import testers_token
from sessions.web.api.problems import Problem

router = Router(tags=["builds"])


class Build(Schema):
    id: str
    package: str
    version: str
    version_code: int


@router.post("/builds", auth=testers_token, response={201: Build, codes_4xx: Problem})
def upload_build(
    request: HttpRequest, apk: File[list[UploadedFile]], mapping: File[UploadedFile | None] = None
) -> Status[Build]:
    """Keep an APK, its splits and its R8 mapping. The same files always get the same id."""
    actor = request.user.get_username()
    with tempfile.TemporaryDirectory(prefix="tapdeck-") as folder:
        apks = [_saved(file, Path(folder, str(number))) for number, file in enumerate(apk)]
        app = builds.upload(apks, actor)
        if mapping is not None:
            mappings.attach(app.build, _saved(mapping, Path(folder, "mapping")), actor)
    build = Build(
        id=app.build, package=app.package, version=app.version, version_code=app.version_code
    )
    return Status(201, build)


def _saved(upload: UploadedFile, folder: Path) -> Path:
    """Under its own name, which errors quote. Django has stripped any folders from it."""
    folder.mkdir()
    path = folder / (upload.name or "upload")[-60:]
    with path.open("wb") as file:
        file.writelines(upload.chunks())
    return path
