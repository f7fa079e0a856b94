"""Discount codes are on the platform only while their sale runs, since not every platform lets one start later."""

from tminus.connectors.platforms.platform import DiscountCode
from tminus.db import campaigns, events, sales, stop, sync
from tminus.db.audit import About
from tminus.domain import words
from tminus.scheduler.platform.link import Link
from tminus.scheduler.platform.push import digest
from tminus.tools.tell import notify

_BY_HAND = "by hand"


def push_codes(link: Link) -> None:
    """The state names each code: empty until the platform has it, and then with a digest of its terms."""
    most, there = link.platform.most_code_variants, link.service.state.get("codes", {})
    with link.begin() as tx:
        wanted = {
            code.code: DiscountCode(
                code.code, code.percent, event.starts_at(tx.store), event.ends_at(tx.store), variants
            )
            for event in events.planned(tx, tx.today)
            if (code := sales.code_of(tx, event.id)) and (variants := sync.variants_on_sale(tx, event.id))
        }
        for name, each in wanted.items():
            if most is not None and len(each.variant_ids) > most and there.get(name) != _BY_HAND:
                limit = (
                    f"takes no code for more than {words.count(most, 'product')}" if most else "takes no codes from us"
                )
                text = f"{link.service.name} {limit}. Set up {name} there yourself, before the mail goes out."
                notify(tx, "refused", text, About(), subject=f"set up the code {name}")
                there[name] = _BY_HAND
                campaigns.wake_postponed(tx)
            there.setdefault(name, "")
        link.note(tx, codes=there)
        stopped = stop.is_stopped(tx)
    for name in sorted(there):
        code_now = wanted.get(name)
        if code_now is None or (there[name] not in ("", _BY_HAND) and code_now.starts_at > tx.now):
            if there.pop(name) != _BY_HAND:
                link.platform.remove_code(name)
        elif there[name] not in (_BY_HAND, digest(code_now)) and code_now.starts_at <= tx.now and not stopped:
            link.platform.set_code(code_now)
            there[name] = digest(code_now)
        else:
            continue
        with link.begin() as after:
            link.note(after, codes=there)
            campaigns.wake_postponed(after)
