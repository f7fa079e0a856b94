"""One turn with a connected platform: what we owe it first, and then what it has for us."""

from contextlib import closing, suppress
from datetime import datetime

from tminus.connectors.platforms.platform import Declined
from tminus.db import services
from tminus.db.database import Begin, Tx
from tminus.db.services import Service
from tminus.domain import words
from tminus.domain.letter import is_public
from tminus.scheduler.platform import pull, push
from tminus.scheduler.platform.codes import push_codes
from tminus.scheduler.platform.link import Link, open_platform


def webhook_url(tx: Tx) -> str:
    return f"{tx.public_url}/webhooks/{tx.store.id}"


def keep_in_step(begin: Begin, service: Service) -> datetime:
    """Returns when to come back."""
    with begin() as tx:
        link = Link(service, open_platform(tx, service), begin)
    every_part = (_push_prices, push.push_stock, _pull_if_due, push.push_opt_outs, push_codes, _subscribe)
    declined = []
    with closing(link.platform):
        for part in every_part if link.may_write else (_pull_if_due,):
            # A key that may not write stock, say, must not keep opt-outs from being read.
            try:
                part(link)
            except Declined as error:
                declined.append(error)
    if declined:
        raise declined[0]
    return datetime.fromisoformat(service.state["pulled_at"]) + pull.EVERY


def _push_prices(link: Link) -> None:
    if link.may_write and "pulled_at" in link.service.state and (not_restored := push.push_prices(link)):
        prices = words.count(len(not_restored), "price")
        raise Declined(f"{link.service.name} will not put {prices} back: {words.some(not_restored)}.")


def _pull_if_due(link: Link) -> None:
    """The state has `heard` from when a webhook tells of a change until a reading has taken it in."""
    state = link.service.state
    with link.begin() as tx:
        is_fresh = "pulled_at" in state and tx.now < datetime.fromisoformat(state["pulled_at"]) + pull.EVERY
        if is_fresh and not state.get("heard"):
            return
        link.note(tx, heard=False)

    def between_batches() -> None:
        with suppress(Declined):
            _push_prices(link)

    try:
        pull.pull(link, between_batches)
    except BaseException:
        with link.begin() as tx:
            link.note(tx, heard=True)
        raise


def _subscribe(link: Link) -> None:
    with link.begin() as tx:
        url, values = webhook_url(tx), services.values(tx, link.service)
    if is_public(tx.public_url) and link.service.state.get("webhooks") != url:
        more = link.platform.subscribe_to_changes(url)
        with link.begin() as tx:
            services.save(tx, "platform", link.service.name, values | dict(more), {"webhooks": url})
