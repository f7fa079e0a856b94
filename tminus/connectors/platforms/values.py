"""Amounts, counts and times as the platforms write them."""

from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation


def amount(written: str | int | Decimal | None) -> Decimal | None:
    try:
        number = Decimal("" if written is None else written)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def plain(number: Decimal | None) -> str | None:
    """Never in exponent form, which WooCommerce would misread."""
    return None if number is None else f"{number:f}"


def units(written: str | int | Decimal) -> int:
    """Goods sold by weight come in fractions. Any part of a unit that was sold counts as at least one."""
    number = Decimal(written)
    return max(round(number), 1) if number > 0 else 0


def unit_price(total: Decimal, quantity: int) -> Decimal:
    return round(max(total, Decimal(0)) / quantity, 4)


def moment(written: str) -> datetime:
    """WooCommerce leaves the Z off its UTC times."""
    at = datetime.fromisoformat(written)
    return at if at.tzinfo else at.replace(tzinfo=UTC)


def stamp(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def full_name(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None


def variant_title(product: str, option: str | None) -> str:
    return f"{product} - {option}" if option else product
