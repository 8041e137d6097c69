"""The routes of the page's files, which hold nothing of any model."""

from pathlib import Path

from fastapi import FastAPI, Request, Response

_FOLDER = Path(__file__).parent / "page"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # After an upgrade, a proxy's old script must not meet a new one.
}
PAGE_FILES = {
    "/" + file.name.removesuffix("index.html"): file for file in _FOLDER.iterdir() if file.suffix in _MEDIA_TYPES
}
"""By path."""


def add_page(app: FastAPI) -> None:
    async def page(request: Request) -> Response:
        file = PAGE_FILES[request.scope["route"].path]
        return Response(file.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix])

    for path in PAGE_FILES:
        app.add_api_route(path, page, include_in_schema=False)
