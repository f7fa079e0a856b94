"""Who a campaign goes to: always people who accept marketing, narrowed by what they have bought."""

from collections.abc import Sequence

from tminus.domain.refusal import Refusal, did_you_mean

RECENT_DAYS = 180
_NAMED = {
    "all": "everyone who accepts marketing",
    "recent": f"subscribers who bought in the last {RECENT_DAYS} days",
    "lapsed": f"subscribers who last bought over {RECENT_DAYS} days ago",
}
TAG = "tag:"


def read_audience(typed: str, tags: Sequence[str]) -> str:
    name = typed.strip().lower()
    known = [*_NAMED, *(TAG + tag for tag in tags)]
    if name not in known:
        hint = did_you_mean(name, known) or " Use all, recent, lapsed, or tag:NAME for the buyers of a tag."
        raise Refusal(f'"{typed}" is not an audience.{hint}')
    return name


def describe_audience(name: str) -> str:
    return _NAMED.get(name) or f'subscribers who have bought something tagged "{name.removeprefix(TAG)}"'
