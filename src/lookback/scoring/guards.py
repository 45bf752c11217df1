"""What every request passes on its way in: the API key, and the counters."""

import secrets
import time
from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class RequireKey:
    """It answers before the body is read, so a caller without the key costs nothing."""

    def __init__(self, app: ASGIApp, key: str, open_paths: Collection[str]) -> None:
        self.app, self.expected, self.open_paths = app, f"Bearer {key}".encode(), open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] != "lifespan" and scope["path"] not in self.open_paths:
            given = Headers(scope=scope).get("authorization", "").encode("latin-1")
            if not secrets.compare_digest(given, self.expected):
                reason = {"detail": "Send the API key in the header Authorization: Bearer KEY."}
                app = JSONResponse(reason, 401, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)


class CountRequests:
    """Labels are routes and never paths, so a caller cannot make new series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.requests = Counter("lookback_requests", "Requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram("lookback_request_seconds", "Their time.", buckets=SECONDS, registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.requests.labels(getattr(scope.get("route"), "path", "other"), message["status"]).inc()
                self.seconds.observe(time.perf_counter() - start)
            await send(message)

        await self.app(scope, receive, counted)
