"""The write tool that answers a shopper's request for a quote."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from tminus.db import catalogue
from tminus.db.database import Tx
from tminus.db.shop import quotes
from tminus.domain import words
from tminus.domain.prices import Floors
from tminus.domain.proposal import Preview, Proposal
from tminus.domain.refusal import Refusal
from tminus.domain.shopping.quotes import Quote, QuotedLine, QuoteTerms
from tminus.tools.columns import SOLD
from tminus.tools.write import WriteTool

VALID_FOR = timedelta(days=14)


class AnswerQuote(WriteTool[Quote]):
    name = "answer_quote"
    kind = "quote"
    columns = replace(SOLD, decided=1, field="unit_price")
    arguments = Quote

    def preview(self, tx: Tx, change: Quote) -> Preview:
        show, warnings = tx.store.currency.show, []
        if change.customisation and not change.extra:
            warnings.append("This charges nothing for the custom work. Edit it to set a price.")
        if change.budget is not None and change.total > change.budget:
            warnings.append(f"It is over the shopper's budget of {show(change.budget)}.")
        if change.needed_by and tx.today + timedelta(change.days) > change.needed_by:
            warnings.append(f"It would be ready after {words.day(change.needed_by)}, when the shopper needs it.")
        extra = f", of which {show(change.extra)} is for custom work and delivery" if change.extra else ""
        return Preview(
            title=f"Quote {change.number}: {words.count(sum(line.quantity for line in change.lines), 'unit')}",
            summary=f"Offer {show(change.total)}{extra}, ready {words.count(change.days, 'day')} after they accept.",
            worth=change.total,
            worth_label="quoted",
            waiting_costs="A shopper is waiting. If you reject it, they hear that you declined, but not why.",
            cannot_be_undone=f"They can accept it for {VALID_FOR.days} days.",
            warnings=warnings,
        )

    def check(self, tx: Tx, change: Quote) -> None:
        for amount in (change.extra, *(line.unit_price for line in change.lines)):
            if tx.store.currency.round(amount) != amount:
                raise Refusal(f"{amount} has more decimals than a price in {tx.store.currency_code} can.")
        floors, show = Floors(tx.store, Decimal(0)), tx.store.currency.show
        products = catalogue.by_id(tx, [line.product_id for line in change.lines])
        # Only a cut is checked. The draft has none, so this never tells a shopper of a cost.
        for line in (line for line in change.lines if line.unit_price < line.list_price):
            product = products[line.product_id]
            if line.unit_price < (floor := floors.of(product.price or line.list_price, product.cost)).price:
                least = show(min(floor.price, line.list_price))
                raise Refusal(
                    f"{line.sku} at {show(line.unit_price)} breaks {floor.limit}: the lowest allowed is {least}."
                )

    def edit(self, tx: Tx, change: Quote, edits: Mapping[str, str]) -> Quote:
        """`extra` and `days`, or a line's unit price."""

        def amount(typed: str) -> Decimal:
            price = QuoteTerms.read({"price": typed}).price
            if price is None:
                raise Refusal("Every line needs a unit price. To leave one out, drop it.")
            return price

        def priced(line: QuotedLine, typed: str) -> QuotedLine:
            return line.model_copy(update={"unit_price": amount(typed)})

        terms = {name: text for name, text in edits.items() if name in ("extra", "days")}
        edited = change.with_edits({name: text for name, text in edits.items() if name not in terms}, priced)
        return edited.model_copy(update=QuoteTerms.read(terms).model_dump(exclude_unset=True))

    def apply(self, tx: Tx, proposal: Proposal, change: Quote) -> str:
        quotes.answer(tx, change, proposal.id, tx.now + VALID_FOR)
        return f"The shopper has your quote of {tx.store.currency.show(change.total)}."
