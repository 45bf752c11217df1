"""`lookback serve`: scores over HTTP."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Any

import orjson
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, generate_latest
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StringConstraints
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lookback.errors import LookbackError, UnavailableError
from lookback.modelling.saved import saved_names
from lookback.progress import console
from lookback.scoring.guards import CountRequests, RequireKey
from lookback.scoring.scorers import Scorers
from lookback.workspace import Workspace

KEY_VARIABLE = "LOOKBACK_API_KEY"
SHORTEST_KEY = 16
MAX_ENTITIES = 10_000
MAX_BODY_BYTES = 2 * 2**20

Id = Annotated[str, StringConstraints(max_length=1000)] | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None


class Question(BaseModel):
    entities: list[dict[str, Id]] = Field(max_length=MAX_ENTITIES, examples=[[{"customer_id": "7"}]])
    reasons: StrictBool | None = Field(None, description="False leaves the reasons out, which is quicker.")


class Score(BaseModel):
    """Also holds the entity's key, under its own name."""

    model_config = ConfigDict(extra="allow")
    probability: float | None = Field(None, description="Of a yes, from a model of a yes or no.")
    prediction: float | None = Field(None, description="From a model of a number, with `low` and `high`.")
    low: float | None = Field(None, description="The lower end of the 80% interval.")
    high: float | None = None
    expected_sales: float | None = None
    action: str | None = Field(None, description="What the model advises, if it does.")
    reasons: list[str] | None = Field(None, description="The three things that move the score most.")
    as_of: str | None = Field(description="The stamp of the features that were used.")
    reason: str | None = Field(description="Why there is no score, if there is none.")


class Scores(BaseModel):
    model: str
    version: int
    scores: list[Score]


class Refusal(BaseModel):
    detail: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"model": Refusal, "description": "The body is not text."},
    401: {"model": Refusal, "description": "The API key is missing or wrong."},
    404: {"model": Refusal, "description": "There is no such model."},
    409: {"model": Refusal, "description": "The model is damaged, or its features were removed or redefined."},
    413: {"description": "The body is too large."},
    422: {"model": Refusal, "description": "The body is malformed, or has too many entities."},
    503: {"model": Refusal, "description": "The online store does not answer."},
}


def make_app(workspace: Workspace, key: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    app = FastAPI(title="Lookback", summary="Scores from the online store.")
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    if key:
        app.add_middleware(RequireKey, key=key, open_paths=("/health", "/docs", "/openapi.json"))
    else:  # or a web page could reach this port by pointing a name of its own at loopback
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[host, f"[{host}]", "localhost", "127.0.0.1"])
    registry = CollectorRegistry()
    app.add_middleware(CountRequests, registry=registry)
    entities = Counter("lookback_entities", "Entities asked about.", ["model", "scored"], registry=registry)
    versions = Gauge("lookback_model_version", "The version in use.", ["model"], registry=registry)
    scorers = Scorers(workspace)

    @app.post("/score/{model}", response_model=Scores, responses=REFUSALS)
    async def score(model: str, question: Question) -> Response:
        """Score each entity on its latest closed period. An unknown or ineligible one gets null and a reason."""
        if (chosen := await scorers.get(model)) is None:
            known = ", ".join(saved_names(workspace)) or "none"
            raise HTTPException(404, f"There is no such model. Saved models: {known}.")
        card = chosen.scorer.model.card
        if not all(card.entity in entity for entity in question.entities):
            raise HTTPException(422, f"Each entity needs the key {card.entity}.")
        scores = await chosen.score(question.entities, question.reasons)
        answered = sum(score["reason"] is None for score in scores)
        entities.labels(model, "true").inc(answered)
        entities.labels(model, "false").inc(len(scores) - answered)
        return _json({"model": model, "version": card.version, "scores": scores})

    @app.get("/metrics", response_class=Response, responses={401: REFUSALS[401]})
    async def metrics() -> Response:
        """Counts and times, for Prometheus."""
        for name, version in scorers.versions().items():
            versions.labels(name).set(version)
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> Response:
        """Whether the service is up. Without an API key it also lists the models."""
        return _json({"status": "ok"} | ({} if key else {"models": saved_names(workspace)}))

    @app.exception_handler(LookbackError)
    async def cannot_score(_: Request, error: LookbackError) -> Response:
        return _json({"detail": str(error)}, 503 if isinstance(error, UnavailableError) else 409)

    @app.exception_handler(RequestValidationError)
    async def bad_request(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input, which fails on NaN and on broken Unicode."""
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5]]
        return _json({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)

    for name in saved_names(workspace):
        with suppress(LookbackError):  # a request for the model will say what is wrong with it
            scorers.load(name)
    return app


def _json(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


def serve(workspace: Workspace, host: str, port: int) -> None:
    key = os.environ.get(KEY_VARIABLE)
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise LookbackError(f"--host takes an IP address, such as 0.0.0.0, not {host!r}.") from None
    if (key or not address.is_loopback) and len(key or "") < SHORTEST_KEY:
        raise LookbackError(
            f"Set {KEY_VARIABLE} to a secret of at least {SHORTEST_KEY} characters, such as the output of "
            "`openssl rand -hex 24`. Any address but loopback needs one."
        )
    try:
        listener = socket.create_server((str(address), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise LookbackError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
    with listener:
        app = make_app(workspace, key, host)
        names = ", ".join(saved_names(workspace)) or "no model yet"
        console.print(f"Serving {names} at http://{host}:{port}/score/MODEL. The API is described at /docs.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
