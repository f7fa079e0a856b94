"""A store with one of everything, and for each name that a route or a tool asks for, a value that is real in it."""

from chatting import Chat
from model_server import ScriptedModel
from shop import Shop
from shoppers import DETAILS, Local, opened
from team import Person

from tminus.actions import orders, stopping
from tminus.db import audit, credentials, feeds, outside_tools, services, stop
from tminus.db.tables import store_tables
from tminus.domain.outside import Offer

_LEFT_BY_LOOKING = ("turns", "row_changes", "shop_events", "refused_demand")


class Furnished(Shop):
    def furnish(self):
        self.add_event(name="Zebra days")
        self.approve_until("2027-11-27")
        self.owner = Person(self, "Zebulon", "owner")
        credentials.issue(self.app.db, "token", self.owner.who, "Zebra robot")
        waiting, chain = orders.draft_order(self.app, self.who, {"RUG": "5"}).id, self.chain()
        with ScriptedModel() as model:
            asked = Chat(self, model).ask("Where is my Zebra?", "In the Zebra aisle.")
        self.shopper = Local(opened(self))
        self.shopper.order(MUG=1)
        stopping.stop_store(self.app, self.who)
        self.approve(orders.draft_order(self.app, self.who, {"TEA": "5"}).id)
        with self.write() as tx:
            services.save(
                tx, "model", "Zebra model", {"model": "zebra", "url": "https://zebra.invalid/v1", "key": "sk-model"}
            )
            server = outside_tools.add_server(
                tx,
                "parcels",
                "zebra.example",
                {"url": "https://zebra.invalid/mcp/sk-server", "headers": "{}", "secrets": "[]"},
            )
            outside_tools.save_offers(tx, server.id, [Offer("book", "Books a Zebra.", {"type": "object"})])
            audit.add_notice(tx, notice := audit.record(tx, "noted", "A Zebra notice."))
            stop.hold_all_due(tx)
            feeds.renew(tx)
            self.keys = ["sk-model", "sk-server", feeds.path(tx)]
            artifact = tx.value("UPDATE artifacts SET failures = 1 RETURNING id")
            customer, product = tx.value("SELECT min(id) FROM customers"), tx.value("SELECT min(id) FROM products")
            self.artifacts = tx.column("SELECT id FROM artifacts")
            self.ids = {
                "artifact_id": artifact,
                "conversation_id": asked.conversation,
                "customer_id": customer,
                "event_id": self.event,
                "held_id": stop.held(tx)[0].id,
                "mail_id": chain.messages[0].id,
                "message_id": next(each.id for each in chain.messages if each.kind == "campaign"),
                "notice_id": notice,
                "number": "PO-0001",
                "orders/label": "S1001",
                "proposal_id": waiting,
                "run_id": tx.value("SELECT run_id FROM turns WHERE event_id IS NOT NULL"),
                "servers/name": "parcels",
                "service_id": services.find(tx, "model").id,
                "store_id": self.id,
                "token_id": credentials.tokens(tx, self.app.db.clock())[0].id,
                "tools/name": outside_tools.every(tx)[0].name,
                "work_id": f"artifacts:{artifact}",
            }
        self.values = self.ids | {
            "action": "close",
            "before": "2027-12-20",
            "cart_id": "0" * 32,
            "code": "SAVE",
            "counts": {f"#{product}": 1},
            "discount": 10,
            "email": self.owner.email,
            "end": "2027-12-20",
            "export/name": "products",
            "label": "right",
            "how": "cancel",
            "key": "guessed",
            "location": "Depot",
            "mark": "read-only",
            "name": "Sale",
            "orders/label": "S1001",
            "order_id": "0" * 32,
            "part": "store",
            "path": "audit",
            "percent": 5,
            "platform/name": "square",
            "role": "viewer",
            "rows": "policies",
            "secret": "guessed",
            "set": {"RUG": "6"},
            "sku": "RUG",
            "skus": [f"#{product}"],
            "start": "2027-12-10",
            "supplier": "weav",
            "table": "products",
            "token": "guessed",
            "units": {f"#{product}": 12},
            "verdict": "approve",
            "version": "1",
            "what": "prices",
            f"{product}.pack_size": "7",
        }
        self.secrets = [self.name, "Zebra", "Zebulon", "Potter", "Weaver", "ann@example.com", DETAILS["address"]]
        return self

    def key_for(self, path, name):
        """A name that several routes use for different things is listed with the word before it."""
        before = path.partition(f"/{{{name}")[0].rpartition("/")[2]
        key = f"{before}/{name}" if f"{before}/{name}" in self.values else name
        assert key in self.values, f"{path} needs a real {name}: add one in furnished.py"
        return key

    def fingerprint(self):
        """Of its rows in each table, apart from sessions, a token's last use, and what looking leaves behind."""
        with self.read() as tx:
            rows = {table: table for table in ("stores", *store_tables(tx.conn)) if table not in _LEFT_BY_LOOKING}
            rows["credentials"] = "(SELECT id FROM credentials WHERE kind <> 'session')"
            # Anybody may have a cart of their own.
            rows["carts"] = f"(SELECT * FROM carts WHERE id = '{self.shopper.shopper.cart_id}')"
            sql = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {} t"
            return {table: tx.value(sql.format(source)) for table, source in rows.items()}
