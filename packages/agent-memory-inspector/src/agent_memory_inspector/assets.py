"""The style sheet, the script and the icons. A URL holds its file's hash, so browsers keep it."""

import hashlib
from functools import cache
from importlib.resources import files

from starlette.responses import Response

_TYPES = {
    "favicon.svg": "image/svg+xml",
    "inspector.css": "text/css",
    "inspector.js": "text/javascript",
}
_CONTENT = {name: (files(__package__) / "static" / name).read_bytes() for name in _TYPES}


@cache
def path_of(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(_CONTENT[name]).hexdigest()[:12]}"


def find(path: str) -> Response | None:
    if (name := path.removeprefix("/static/")) not in _TYPES:
        return None
    return Response(_CONTENT[name], 200, {"Cache-Control": "max-age=31536000"}, _TYPES[name])
