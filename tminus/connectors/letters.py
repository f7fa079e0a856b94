"""The words and layout of the mail that a store sends."""

from datetime import date

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from tminus.connectors import spreadsheet
from tminus.domain import words
from tminus.domain.campaign import Campaign
from tminus.domain.letter import UNSUBSCRIBE_LINK, Letter
from tminus.domain.restock import PurchaseOrder
from tminus.domain.store import Store

_templates = Environment(
    loader=PackageLoader("tminus.connectors"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(name: str, store: Store, **values: object) -> str:
    return _templates.get_template(name).render(store=store, money=store.currency.show, words=words, **values)


def purchase_order(store: Store, number: str, order: PurchaseOrder, expected_on: date) -> Letter:
    lines = sorted(order.lines, key=lambda line: line.sku)
    table = spreadsheet.text(
        ("sku", "title", "quantity", "unit_cost", "total"),
        ((line.sku, line.title, line.quantity, line.unit_cost, line.total) for line in lines),
    )
    return Letter(
        subject=f"Purchase order {number} from {store.name}",
        text=_render("purchase_order.txt", store, number=number, order=order, lines=lines, expected_on=expected_on),
        attachments={f"{number}.csv": table},
    )


def campaign(store: Store, mail: Campaign) -> Letter:
    text, html = (
        _render(f"campaign.{form}", store, mail=mail, unsubscribe=UNSUBSCRIBE_LINK) for form in ("txt", "html")
    )
    return Letter(mail.subject, text, html)
