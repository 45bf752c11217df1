"""`lookback serve`: scores over HTTP."""

import socket
from contextlib import suppress
from typing import Annotated

import orjson
import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from lookback.errors import LookbackError
from lookback.modelling.saved import FILE, SavedModel, saved_names
from lookback.progress import console
from lookback.scoring.online import Scorer
from lookback.store.repo import open_store
from lookback.workspace import Workspace, checked_name

HOST = "127.0.0.1"
MAX_ENTITIES = 10_000
MAX_BODY_BYTES = 2 * 2**20

Id = Annotated[str, StringConstraints(max_length=1000)] | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None


class Question(BaseModel):
    entities: list[dict[str, Id]] = Field(max_length=MAX_ENTITIES, examples=[[{"customer_id": "7"}]])


class Score(BaseModel):
    """Also holds the entity's key, under its own name."""

    model_config = ConfigDict(extra="allow")
    probability: float | None
    expected_sales: float | None = None
    action: str | None = Field(None, description="What the model advises, if it does.")
    reasons: list[str] | None = Field(None, description="The three values that move the score most.")
    as_of: str | None = Field(description="The stamp of the features that were used.")
    reason: str | None = Field(description="Why there is no score, if there is none.")


class Scores(BaseModel):
    model: str
    scores: list[Score]


def make_app(workspace: Workspace) -> FastAPI:
    app = FastAPI(title="Lookback", summary="Scores from the online store.")
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    store, models = open_store(workspace), workspace.models
    loaded: dict[str, tuple[int, Scorer]] = {}

    def scorer(name: str) -> Scorer:
        """The model as it is on disk now, so one that is trained again takes over with no restart."""
        try:
            changed = (models / checked_name(name) / FILE).stat().st_mtime_ns
        except (LookbackError, FileNotFoundError):
            known = ", ".join(saved_names(workspace)) or "none"
            raise HTTPException(404, f"There is no such model. Saved models: {known}.") from None
        if name not in loaded or loaded[name][0] != changed:
            loaded[name] = changed, Scorer(SavedModel.load(workspace, name), store)
        return loaded[name][1]

    # The handlers are coroutines because their work takes less time than a hand-over to a thread.
    @app.post("/score/{model}", response_model=Scores)
    async def score(model: str, question: Question) -> Response:
        """Score each entity on its latest closed period. An unknown or ineligible one gets null and a reason."""
        chosen = scorer(model)
        key = chosen.model.card.entity
        if not all(key in entity for entity in question.entities):
            raise HTTPException(422, f"Each entity needs the key {key}.")
        return _json({"model": model, "scores": chosen.score(question.entities)})

    @app.get("/health")
    async def health() -> Response:
        """Whether the service is up, and the models that it has."""
        return _json({"status": "ok", "models": saved_names(workspace)})

    @app.exception_handler(LookbackError)
    async def cannot_score(_: Request, error: LookbackError) -> Response:
        return _json({"detail": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    async def bad_request(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input, which fails on NaN and on broken Unicode."""
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5]]
        return _json({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)

    for name in saved_names(workspace):
        with suppress(LookbackError):  # a request for the model will say what is wrong with it
            scorer(name).score([])
    return app


def _json(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")


def serve(workspace: Workspace, port: int) -> None:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise LookbackError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
    with listener:
        app = make_app(workspace)
        names = ", ".join(saved_names(workspace)) or "no model yet"
        console.print(f"Serving {names} at http://{HOST}:{port}/score/MODEL. The API is described at /docs.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
