"""One turn with a connected platform: what we owe it first, and then what it has for us."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from datetime import datetime

from tminus.db import services
from tminus.db.database import Tx
from tminus.db.services import Service
from tminus.domain import words
from tminus.domain.letter import is_public
from tminus.domain.refusal import Refusal
from tminus.scheduler.platform import pull, push
from tminus.scheduler.platform.codes import push_codes
from tminus.scheduler.platform.link import Link, open_platform


def webhook_url(tx: Tx) -> str:
    return f"{tx.public_url}/webhooks/{tx.store.id}"


def keep_in_step(begin: Callable[[], AbstractContextManager[Tx]], service: Service) -> datetime:
    """Returns when to come back."""
    with begin() as tx:
        platform, state = open_platform(tx, service), service.state
    with closing(platform):
        link = Link(service, platform, begin)

        def prices() -> list[str]:
            return push.push_prices(link) if link.may_write and "pulled_at" in state else []

        not_restored = prices()
        if link.may_write:
            push.push_stock(link)
        pulled_at = datetime.fromisoformat(state["pulled_at"]) if "pulled_at" in state else None
        if pulled_at is None or state.get("heard") or tx.now >= pulled_at + pull.EVERY:
            with begin() as tx:
                services.note(tx, service, heard=False)
            try:
                pull.pull(link, prices)
            except BaseException:
                with begin() as tx:
                    services.note(tx, service, heard=True)
                raise
            pulled_at = tx.now
        if link.may_write:
            push.push_opt_outs(link)
            push_codes(link)
            _subscribe(link)
    if not_restored:
        raise Refusal(
            f"{service.name} will not put {words.count(len(not_restored), 'price')} back: {words.some(not_restored)}."
        )
    return pulled_at + pull.EVERY


def _subscribe(link: Link) -> None:
    with link.begin() as tx:
        url, values = webhook_url(tx), services.values(tx, link.service)
    if is_public(tx.public_url) and link.service.state.get("webhooks") != url:
        more = link.platform.subscribe_to_changes(url)
        with link.begin() as tx:
            services.save(tx, "platform", link.service.name, values | dict(more), {"webhooks": url})
