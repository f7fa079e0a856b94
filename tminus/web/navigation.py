"""Where each page hangs: the top bar's sections, and the pages within each."""

from dataclasses import dataclass, replace

from tminus.domain.rights import Right, allows


@dataclass(frozen=True)
class Place:
    path: str
    label: str
    needs: Right = "read"
    group: str = ""
    """Grouped pages are listed down the side, and others as tabs."""
    pages: tuple["Place", ...] = ()

    def holds(self, path: str) -> bool:
        return any(each.path == path for each in (self, *self.pages))


_SECTIONS = (
    Place("/", "Inbox"),
    Place("/calendar", "Calendar"),
    Place(
        "/orders",
        "Orders",
        pages=(Place("/orders", "Purchase orders"), Place("/customer-orders", "Customers' orders", "propose")),
    ),
    Place(
        "/products",
        "Products",
        pages=(Place("/products", "All products"), Place("/suppliers", "Suppliers"), Place("/forecast", "Forecast")),
    ),
    Place(
        "/storefront",
        "Shop",
        pages=(
            Place("/storefront", "Overview"),
            Place("/storefront/listing", "Listings", "own"),
            Place("/storefront/rules", "Rules and policies", "own"),
        ),
    ),
    Place("/ask", "Ask", "propose"),
    Place(
        "/activity",
        "Activity",
        pages=(
            Place("/activity", "Runs"),
            Place("/mail", "Outbox"),
            Place("/audit", "Audit log"),
            Place("/activity/costs", "Costs"),
            Place("/evals", "Evals", "own"),
        ),
    ),
    Place(
        "/setup",
        "Set-up",
        pages=(
            Place("/setup", "Checklist", group="Store"),
            Place("/import", "Import files", "own", "Store"),
            Place("/settings", "Settings", group="Store"),
            Place("/status", "Status", group="Store"),
            Place("/people", "People", "own", "Team"),
            Place("/notifications", "Notifications", "own", "Team"),
            Place("/account", "Your account", group="Team"),
            Place("/customer-data", "A customer's data", "own", "Now and then"),
            Place("/outside", "Outside tools", "own", "Now and then"),
        ),
    ),
)


def sections(right: Right) -> list[Place]:
    """Only what this person can open."""
    return [
        replace(section, pages=tuple(page for page in section.pages if allows(right, page.needs)))
        for section in _SECTIONS
        if allows(right, section.needs)
    ]
