"""One run: each morning the clock jumps, the faults are set, and once the day's work is done the books are closed."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import cycle

import httpx
import psycopg
from standins import STANDINS

from faults.books import Books
from faults.cluster import Cluster, SharedClock
from faults.merchant import PATIENCE_SECONDS, Merchant
from faults.outside import Bucket, MailServer, Model, Texter, new_shop
from faults.trouble import Trouble
from tminus.app import open_app
from tminus.config import Config

FIRST_MORNING = datetime(2027, 11, 1, 9, 1, tzinfo=UTC)
_NOTICE_DAYS = 3


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    stores: int = 20
    events: int = 10
    """In each store, where one starts each day."""
    longest_sale: int = 3
    subscribers: int = 25
    faults_a_day: int = 100
    webs: int = 2
    workers: int = 2
    races: bool = True


@dataclass
class Report:
    faults: Counter
    findings: list = field(default_factory=list)
    tally: Counter = field(default_factory=Counter)
    server_errors: list = field(default_factory=list)

    @property
    def kinds(self):
        return Counter(kind for kind, _ in self.findings)


def run(subject, plan, folder, shared, say=lambda _: None):
    """`subject` is the module `product` or `textbook`."""
    clock, trouble = SharedClock(FIRST_MORNING), Trouble(random.Random(plan.seed))
    report = Report(trouble.struck, server_errors=trouble.server_errors)
    with ExitStack() as stack:
        mail, bucket, model, texter = (
            stack.enter_context(each(trouble)) for each in (MailServer, Bucket, Model, Texter)
        )
        merchants = [
            Merchant(number, plan, stack.enter_context(new_shop(platform, shared, clock, trouble)))
            for number, platform in zip(range(plan.stores), cycle(STANDINS))
        ]
        settings = {"home": folder, "smtp_url": mail.url, "public_url": "https://tminus.example"}
        settings["allow_private"] = "127.0.0.1"
        app = stack.enter_context(open_app(Config(**settings), clock))
        tokens = [subject.set_up(app, merchant, texter) for merchant in merchants]
        environment = {f"TMINUS_{name.upper()}": str(value) for name, value in settings.items()} | {
            "TMINUS_ARTIFACTS_URL": "s3://bucket",
            "AWS_ENDPOINT_URL": bucket.url,
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "TMINUS_MODEL": model.name,
            "OPENAI_BASE_URL": model.url,
            "NO_PROXY": "127.0.0.1",
        }
        trouble.cluster = stack.enter_context(Cluster(subject.program, app, environment, plan.webs, plan.workers))
        hands = stack.enter_context(ThreadPoolExecutor(4))
        http = stack.enter_context(httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False))
        for merchant, token in zip(merchants, tokens, strict=True):
            merchant.sign_in(http, trouble.cluster.urls, token, trouble)
        books = [Books(merchant, mail, bucket, texter) for merchant in merchants]

        def everyone(act):
            return list(hands.map(act, merchants))

        def is_idle():
            with suppress(psycopg.OperationalError):
                return trouble.is_quiet and subject.is_idle(app)

        def note(closed):
            for each, found in zip(books, hands.map(lambda each: list(closed(each)), books), strict=True):
                report.findings += [(kind, f"{clock():%d %b}, {each.merchant.name}: {text}") for kind, text in found]
                for kind, text in found[:3]:
                    say(f"  {kind} in {each.merchant.name}: {text}")

        for day in range(plan.events + plan.longest_sale + 1):
            everyone(Merchant.expect_deliveries)
            clock.move_to(FIRST_MORNING + timedelta(day))
            with trouble.day(plan.faults_a_day, plan.stores):
                everyone(lambda each, day=day: each.plan_ahead(FIRST_MORNING.date(), day + _NOTICE_DAYS))
                everyone(lambda each, day=day: each.go_about_the_day(day))
                finished = _see_the_day_out(everyone, is_idle, clock, PATIENCE_SECONDS)
            # The last blow may have fallen after the last look.
            if not (finished and _see_the_day_out(everyone, is_idle, clock, PATIENCE_SECONDS)):
                report.findings.append(("stranded", f"the work of {clock():%d %b} was never finished"))
                break
            note(lambda each: each.close(clock()))
            for merchant in merchants:
                merchant.shop.trade()
            say(f"{clock():%d %b}: {report.faults.total()} faults, findings: {dict(report.kinds) or 'none'}")
        note(Books.close_for_good)
        report.findings += [("stranded", text) for text in subject.stranded(app)]
        report.tally = sum((each.tally for each in books), Counter())
    return report


def _see_the_day_out(everyone, is_idle, clock, seconds):
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        was_idle = is_idle()
        if any(everyone(Merchant.attend)):
            continue
        if not was_idle:
            time.sleep(0.3)
        elif retries := [at for times in everyone(lambda each: each.get_things_moving(clock())) for at in times]:
            clock.move_to(max(retries))
        else:
            return True
    return False
