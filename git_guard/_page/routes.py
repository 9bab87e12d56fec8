"""The page's addresses. Only the POST to `/do` changes anything."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from .._base import environment
from .._base.errors import GuardError, cause
from .._operations import watching
from .._review.selecting import Stale
from . import actions, bodies, views
from .state import State
from .views import Card, Place, View
from .wording import TEMPLATES, safe

# The first screen comes with the bodies of files until it has about this many lines.
_FIRST_LINES = 80
_Handler = Callable[[State, Request], Response]


def application(state: State) -> Starlette:
    async def do(request: Request) -> Response:
        return await run_in_threadpool(_guarded, partial(_do, await request.body()), state, request)

    def route(path: str, handler: _Handler) -> Route:
        return Route(path, partial(_guarded, handler, state))

    routes = [route("/", _page), route("/view", _view), route("/files", _files), route("/image", _image)]
    static = Mount("/static", StaticFiles(packages=[("git_guard._page", "static")]))
    pulse = Route("/pulse", lambda _: JSONResponse(state.pulse(looks=True)))
    return Starlette(routes=[*routes, pulse, Route("/do", do, methods=["POST"]), static])


def _guarded(handler: _Handler, state: State, request: Request) -> Response:
    try:
        with state.lock, environment.of(state.request.env):
            return handler(state, request)
    except Stale:
        message, hints = "nothing was changed, because that hunk is no longer as it was shown", ["look at it again"]
    except (GuardError, OSError) as error:
        message, hints = cause(error), list(getattr(error, "hints", ()))
    except Exception as error:
        message, hints = f"a bug in git-guard: {cause(error)}", []
    problem = [safe(text[:1].upper() + text[1:]) + "." for text in (message, *hints)]
    if request.url.path == "/":
        return _rendered("page.html", request, 409, problem=problem)
    return JSONResponse({"message": problem[0], "warnings": problem[1:]}, 409)


def _rendered(template: str, request: Request, status: int = 200, **values: Any) -> Response:
    def link(path: str, **more: object) -> str:
        return f"{path}?{urlencode({'token': request.query_params['token'], **more}, errors='surrogateescape')}"

    place = Place.of(request.query_params)
    text = TEMPLATES.get_template(template).render(link=link, place=place, **values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status)


def _whole(template: str, state: State, request: Request, with_bodies: bool) -> Response:
    state.look()
    view = views.view(state, place := Place.of(request.query_params))
    first = bodies.of_cards(state, view, list(_first_screen(view.cards)), reveal=False) if with_bodies else {}
    entries = [entry for entry in view.entries if entry.is_listed(place.search, view.entry)]
    values: dict[str, Any] = {
        "view": view,
        "bodies": first,
        "entries": entries,
        "boards": state.overview().boards,
        "state": state,
    }
    return _rendered(template, request, problem=None, pulse=state.pulse(looks=False), reveal=False, **values)


def _first_screen(cards: Sequence[Card]) -> Iterator[Card]:
    lines = 0
    for card in (each for each in cards[:20] if not each.folded):
        if lines < _FIRST_LINES:
            lines += card.added + card.removed + 10 * max(len(card.hunks), 1)
            yield card


def _page(state: State, request: Request) -> Response:
    return _whole("page.html", state, request, with_bodies=True)


def _view(state: State, request: Request) -> Response:
    return _whole("view.html", state, request, with_bodies=False)


def _cards(state: State, request: Request) -> tuple[View, list[Card]]:
    """As they were when the page last asked for its view."""
    view, keys = views.view(state, Place.of(request.query_params)), request.query_params.getlist("key")
    return view, [card for card in view.cards if card.key in keys]


def _files(state: State, request: Request) -> Response:
    (view, cards), reveal = _cards(state, request), "reveal" in request.query_params
    found = bodies.of_cards(state, view, cards, reveal, "wide" in request.query_params)
    return _rendered("files.html", request, view=view, cards=cards, bodies=found, reveal=reveal)


def _image(state: State, request: Request) -> Response:
    view, cards = _cards(state, request)
    for card in cards:
        version = card.old if request.query_params.get("side") == "old" else card.new
        is_hidden = (
            watching.screen_of(view.board).is_credential_file(card.path) and "reveal" not in request.query_params
        )
        if version and (kind := bodies.image_type(card, version)) and not is_hidden:
            data = watching.content(state.request, view.board, version, card.file.made if card.file else {})
            return Response(data, media_type=kind)
    raise GuardError("there is no such image")


def _do(body: bytes, state: State, request: Request) -> Response:
    try:
        fields = dict(json.loads(body))
    except (ValueError, TypeError, RecursionError):
        raise GuardError("the request is not a JSON object") from None
    outcome = actions.perform(state, state.board(request.query_params.get("w")), actions.Given(fields))
    lists = {"warnings": list(map(safe, outcome.warnings)), "preview": list(map(safe, outcome.preview))}
    return JSONResponse({"message": safe(outcome.message), "plan": outcome.plan, "action": outcome.action, **lists})
