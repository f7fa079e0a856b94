"""Stock that another location can spare, which is fetched before any is bought."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from tminus.domain.needs import Need
from tminus.domain.proposal import Change, Line


@dataclass(frozen=True, slots=True)
class Spare:
    location: str
    quantity: int


class TransferLine(Line):
    quantity: int
    unit_cost: Decimal


class Transfer(Change[TransferLine]):
    location: str
    back: bool = False
    """To that location, rather than from it."""


def plan_transfers(needs: Sequence[Need], spare: Mapping[int, Sequence[Spare]]) -> list[Transfer]:
    """One per location. Each product comes from the fullest first."""
    lines: dict[str, list[TransferLine]] = {}
    for need in needs:
        wanted = need.shortfall
        for source in sorted(spare.get(need.product.id, ()), key=lambda each: -each.quantity):
            if quantity := min(wanted, source.quantity):
                why = f"{need.why.partition(' short.')[0]} short. {source.location} can spare {source.quantity:,}."
                line = TransferLine.of(need.product, why, quantity=quantity, unit_cost=need.product.cost)
                lines.setdefault(source.location, []).append(line)
                wanted -= quantity
    return [Transfer(location=location, lines=moved) for location, moved in sorted(lines.items())]
