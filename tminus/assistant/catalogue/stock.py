"""Tools for stock: what there is, what will run out, and what will be left."""

import math
from datetime import date, timedelta
from decimal import Decimal

from tminus.assistant.arguments import Day, Search, Skip, Text, Units
from tminus.assistant.catalogue.products import matching
from tminus.assistant.found import MOST_ROWS, Found, pick
from tminus.assistant.tool import Start, ask_for, proposes, reads
from tminus.db import catalogue, reports, stock
from tminus.db.database import Tx
from tminus.domain import words
from tminus.domain.prices import Floors
from tminus.domain.proposal import Draft
from tminus.domain.prospects import Prospect, prospects
from tminus.domain.refusal import Refusal
from tminus.domain.timetable import arrival
from tminus.domain.transfers import Transfer, TransferLine
from tminus.tools.evidence import LONGEST_FORECAST_DAYS, get_outlook
from tminus.tools.stock_count import AdjustStock, draft_count
from tminus.tools.transfer import TransferStock


def refuse_past_the_forecast(tx: Tx, until: date) -> None:
    if not 0 <= (until - tx.today).days <= LONGEST_FORECAST_DAYS:
        raise Refusal(f"Give a day from today, {tx.today}, to {LONGEST_FORECAST_DAYS} days on. Check the year.")


def _prospects(tx: Tx, until: date, search: str) -> tuple[list[Prospect], list[str]]:
    """With how they were worked out."""
    refuse_past_the_forecast(tx, until)
    ids, outlook = set(matching(tx, search)), get_outlook(tx, until)
    evidence, untracked = outlook.evidence(), sum(each.on_hand is None for each in outlook.products if each.id in ids)
    if not outlook.history.periods:
        raise Refusal(f"{evidence.warnings[0]} Tell the merchant.")
    notes = [f"Left out, having no stock count: {words.count(untracked, 'product')}."] * bool(untracked)
    return [each for each in prospects(outlook) if each.product.id in ids], evidence.warnings + notes + evidence.notes


@reads("sell sold low shortage short enough last empty risk reorder need inventory")
def list_stockouts(tx: Tx, before: Day, search: Search = "", skip: Skip = 0) -> Found:
    """Products that will run out of stock before a day, by the forecast, counting open orders and planned sales.
    Use it for what is low or needs reordering.

    Not for surplus: use list_overstock.
    """
    found, notes = _prospects(tx, max(before - timedelta(1), min(before, tx.today)), search)
    at_stake = {
        each.product.id: tx.store.currency.round(each.short * (each.product.price or Decimal(0))) for each in found
    }
    short = sorted((each for each in found if each.runs_out_on), key=lambda each: -at_stake[each.product.id])
    suppliers, settings = {each.id: each for each in catalogue.suppliers(tx)}, tx.store.settings
    rows = [
        pick(each.product, "sku title")
        | pick(each, "runs_out_on in_stock arriving demand short")
        | {
            "takings_at_stake": at_stake[each.product.id] if each.product.price else None,
            "supplier": supplier and supplier.name,
            "could_arrive": supplier and arrival(tx.now, supplier.lead_days(settings), tx.store),
        }
        for each in short[skip : skip + MOST_ROWS + 1]
        for supplier in [suppliers.get(each.product.supplier_id or 0)]
    ]
    return Found(
        f"{len(short):,} of {words.count(len(found), 'product')} will run out before {before}. The costliest first.",
        rows,
        {"takings_at_stake": sum((at_stake[each.product.id] for each in short), Decimal(0))},
        notes,
    )


@reads("surplus excess dead slow moving leftover unsold too much many tied sitting shelf shift get rid inventory")
def list_overstock(tx: Tx, search: Search = "", days: int = 90, skip: Skip = 0) -> Found:
    """Products with stock left over after some days, its cost, and the deepest discount that keeps the margin floor.
    Use it before clearing stock.

    Not for shortages: use list_stockouts.
    """
    until = tx.today + timedelta(min(max(days, 0), LONGEST_FORECAST_DAYS))
    (found, notes), floors = _prospects(tx, until, search), Floors(tx.store)
    tied_up = {
        each.product.id: tx.store.currency.round(each.left * (each.product.cost or Decimal(0))) for each in found
    }
    left = sorted((each for each in found if each.left), key=lambda each: -tied_up[each.product.id])
    rows = [
        pick(each.product, "sku title price cost")
        | pick(each, "in_stock demand left")
        | {
            "left_at_cost": cost and tied_up[each.product.id],
            "deepest_discount": price and cost and max(math.floor(100 - 100 * floors.of(price, cost).price / price), 0),
        }
        for each in left[skip : skip + MOST_ROWS + 1]
        for price, cost in [(each.product.price, each.product.cost)]
    ]
    return Found(
        f"{len(left):,} of {words.count(len(found), 'product')} will have stock left on {until}. The costliest first.",
        rows,
        {"left_at_cost": sum(tied_up.values(), Decimal(0))},
        ["A sale never takes a product below the margin floor, whatever its headline discount.", *notes],
    )


@reads("inventory valuation worth total money cash tied accountant balance holding")
def get_stock_value(tx: Tx, skip: Skip = 0) -> Found:
    """What the stock on hand is worth at cost and at selling price, in all and by supplier. Use it for a valuation.

    Not for one product: use get_product.
    """
    return Found("Stock as last counted, at the location that sells.", reports.stock_value(tx)[skip:])


@reads("warehouse branch storeroom elsewhere second site spare inventory")
def list_other_stock(tx: Tx, search: Search = "", skip: Skip = 0) -> Found:
    """Stock held at the store's other locations, and how much of it can be spared. Use it before a transfer.

    Not for the location that sells: use search_products.
    """
    rows = reports.other_stock(tx, matching(tx, search), skip, MOST_ROWS + 1)
    return Found("Stock at other locations." if rows else "No other location holds any.", rows)


@proposes("adjust correct fix set update stocktake inventory level actually shelf write off damaged lost stolen")
def propose_stock_count(tx: Tx, counts: Units) -> Start:
    """Proposes a new stock count for products. Use it when the merchant has counted them, or some broke.

    Not for a supplier's delivery: use propose_receipt.
    """
    return ask_for(tx, AdjustStock(), Draft(draft_count(tx, {sku: str(units) for sku, units in counts.items()})))


@proposes("bring fetch send shift warehouse branch storeroom inventory")
def propose_transfer(tx: Tx, location: Text, units: Units) -> Start:
    """Proposes to move stock from another location to the one that sells. Use it where list_other_stock shows spare.

    Not for buying: use propose_purchase_order.
    """
    known = stock.locations_with_spare(tx)
    if location not in known:
        raise Refusal(f'"{location}" has nothing to spare. Use one of: {words.some(known, 20) or "none"}.')
    wanted = {catalogue.named(tx, sku).id: quantity for sku, quantity in units.items() if quantity}
    if not wanted:
        raise Refusal("Give a quantity above 0 for some SKU.")
    lines = [
        TransferLine.of(product, "As asked.", quantity=wanted[key], unit_cost=product.cost or 0)
        for key, product in catalogue.by_id(tx, wanted).items()
    ]
    return ask_for(tx, TransferStock(), Draft(Transfer(location=location, lines=lines)))
