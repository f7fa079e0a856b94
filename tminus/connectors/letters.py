"""The words and layout of the mail that a store sends."""

from base64 import b64encode
from datetime import date

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from tminus.connectors import spreadsheet
from tminus.domain import words
from tminus.domain.campaign import Campaign
from tminus.domain.letter import NAME, UNSUBSCRIBE_LINK, Letter
from tminus.domain.money import Currency
from tminus.domain.orders import PurchaseOrder
from tminus.domain.store import Store

_templates = Environment(
    loader=PackageLoader("tminus.connectors"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _render(name: str, store: Store, /, **values: object) -> str:
    return _templates.get_template(name).render(store=store, money=store.currency.show, words=words, **values)


def purchase_order(
    store: Store, number: str, order: PurchaseOrder, expected_on: date
) -> tuple[Letter, dict[str, bytes]]:
    """In the supplier's own SKUs and currency. Returns the files that it attaches too."""
    from tminus.connectors import order_pdf

    money = Currency(order.currency, store.currency.locale).show
    lines = sorted(order.lines, key=lambda line: line.supplier_sku or line.sku)
    totals = [f"Goods: {money(order.goods)}", f"Freight: {money(order.freight_due)}"] if order.freight_due else []
    totals.append(f"Total: {money(order.goods + order.freight_due)} ({order.currency})")
    rows = [
        (
            line.supplier_sku or line.sku,
            line.title,
            line.quantity,
            line.supplier_price,
            line.quantity * line.supplier_price,
        )
        for line in lines
    ]
    table = spreadsheet.text(
        ("sku", "title", "quantity", "unit_cost", "total", "currency", "our_sku"),
        ((*row, order.currency, line.sku) for row, line in zip(rows, lines, strict=True)),
    )
    shown = [(sku, title, f"{quantity:,}", money(price), money(total)) for sku, title, quantity, price, total in rows]
    due, sender = (
        words.days(expected_on, expected_on),
        ", ".join(filter(None, (store.name, store.settings.postal_address))),
    )
    above = (f"From: {sender}", f"To: {order.supplier}", f"Deliver by: {due}")
    pdf = order_pdf.render(
        f"Purchase order {number}", above, ("SKU", "Product", "Quantity", "Unit cost", "Total"), shown, totals
    )
    files = {f"{number}.pdf": pdf, f"{number}.csv": table.encode()}
    text = _render(
        "purchase_order.txt", store, number=number, supplier=order.supplier, rows=shown, totals=totals, due=due
    )
    attached = {name: b64encode(content).decode() for name, content in files.items()}
    return Letter(f"Purchase order {number} from {store.name}", text, attachments=attached), files


def cancellation(store: Store, number: str, supplier: str, rest: bool) -> Letter:
    what = f"what is still outstanding on purchase order {number}" if rest else f"purchase order {number}"
    text = f"Hello {supplier},\n\nPlease cancel {what}, and reply to confirm.\n\n{store.name}\n"
    return Letter(f"Cancellation of {number} from {store.name}", text)


def campaign(store: Store, mail: Campaign) -> Letter:
    text, html = (
        _render(f"campaign.{form}", store, mail=mail, unsubscribe=UNSUBSCRIBE_LINK, name=NAME)
        for form in ("txt", "html")
    )
    return Letter(mail.subject, text, html)


_MERGE_TAGS = {"klaviyo": "{% unsubscribe_link %}", "mailchimp": "*|UNSUB|*"}


def for_service(letter: Letter, service: str) -> str:
    """Its HTML with that service's unsubscribe tag. Nothing else in it can be taken for a tag."""
    inert = (letter.html or "").replace("{", "&#123;").replace("*|", "*&#124;")
    return inert.replace(NAME, "").replace(UNSUBSCRIBE_LINK, _MERGE_TAGS[service])
