"""Pages, and the answer to a form."""

from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from jinja2.environment import TemplateModule

from tminus.actions.clock import next_step_at
from tminus.db import frame
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.audience import describe_audience
from tminus.domain.letter import Letter, describe_tally
from tminus.domain.rights import Right
from tminus.web.access import SignedIn
from tminus.web.links import linked
from tminus.web.navigation import sections
from tminus.web.setting_fields import setting_field
from tminus.web.sheet import cells

PAGE = 25
_FLASH_COOKIE = "tminus_flash"
_templates = Environment(
    loader=PackageLoader("tminus.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


@lru_cache(1000)
def _navigation(right: Right, path: str, waiting: int) -> TemplateModule:
    """The same few menus stand on every page, so each is drawn once."""
    shown = sections(right)
    within = next((each for each in shown if each.holds(path)), None)
    return template("navigation").make_module({"sections": shown, "within": within, "path": path, "waiting": waiting})


_templates.globals.update(
    words=words,
    describe_tally=describe_tally,
    describe_audience=describe_audience,
    PAGE=PAGE,
    timedelta=timedelta,
    setting_field=setting_field,
    linked=linked,
    cells=cells,
    navigation=_navigation,
)


def _of_store(visit: SignedIn, tx: Tx) -> dict[str, object]:
    return {
        "store": tx.store,
        "now": tx.now,
        "today": tx.today,
        "money": lambda amount: tx.store.currency.show(Decimal(amount)),
        "when": tx.store.show_time,
        "time_left": lambda deadline: words.time_left(deadline - tx.now),
        "person": visit.name,
        "may": visit.who.may,
    }


def fragment(visit: SignedIn, tx: Tx, name: str, **values: object) -> str:
    """A part of a page, for a script to put in its place."""
    return template(name).render(_of_store(visit, tx) | values)


def page(visit: SignedIn, tx: Tx, name: str, **values: object) -> Response:
    flash, around = visit.request.cookies.get(_FLASH_COOKIE), frame.read(tx)
    response = bare_page(
        name,
        200,
        right=visit.who.right,
        next_step=next_step_at(tx) if tx.store.rehearsal and not around.waiting else None,
        flash=unquote(flash) if flash else None,
        **vars(around),
        **_of_store(visit, tx),
        **values,
    )
    if flash:
        response.delete_cookie(_FLASH_COOKIE)
    return response


def template(name: str) -> Template:
    return _templates.get_template(f"{name}.html")


def bare_page(name: str, status: int = 200, /, **values: object) -> Response:
    return HTMLResponse(_templates.get_template(f"{name}.html").render(values), status)


def letter_page(letter: Letter) -> Response:
    """A mail as its reader sees it, for a frame in which nothing can run."""
    policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"
    return HTMLResponse(letter.html or "", headers={"content-security-policy": policy})


def wants_json(request: Request) -> bool:
    return request.url.path.startswith("/api/") or request.headers.get("accept") == "application/json"


def done(request: Request, to: str | None, message: str = "") -> Response:
    """On to another page, or with `None` back to the one that the form was on."""
    if to is None:
        back = urlsplit(request.headers.get("referer", ""))
        to = "/" + back.path.lstrip("/\\") + (f"?{back.query}" if back.query else "")
    response = JSONResponse({"location": to}) if wants_json(request) else RedirectResponse(to, 303)
    if message:
        response.set_cookie(_FLASH_COOKIE, quote(message[:400]), max_age=60, httponly=True, samesite="strict")
    return response
