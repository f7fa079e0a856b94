"""50,000 personalised mails, each recorded, beside Django's templates and SMTP back end, which record nothing.

It needs Postfix's `smtp-sink` on the PATH. Both sides render the same text and HTML, with the reader's name and link.
"""

import math
import os
import smtplib
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.template import Context, Engine

from benchmarks.timing import SECONDS, at_each_size, side_by_side, verdict
from tminus.actions.imports import import_files
from tminus.actions.stores import change_settings, create_store
from tminus.app import open_app
from tminus.config import Config
from tminus.connectors import letters
from tminus.db import audiences, mail
from tminus.db.credentials import Visitor
from tminus.domain.campaign import Campaign
from tminus.domain.letter import NAME, UNSUBSCRIBE_LINK
from tminus.scheduler.delivery import send_due

READERS = 50_000
SETTINGS = {"mail_from": "shop@example.com", "postal_address": "1 High St", "mail_per_second": "100000"}


@contextmanager
def sink() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(["smtp-sink", *(["-u", "nobody"] * (os.geteuid() == 0)), f"127.0.0.1:{port}", "64"]) as run:
        try:
            time.sleep(0.5)
            yield port
        finally:
            run.terminate()


def measure(size: int) -> dict[str, float]:
    with sink() as port, tempfile.TemporaryDirectory() as home:
        settings.configure(EMAIL_HOST="127.0.0.1", EMAIL_PORT=port)
        django.setup()
        config = Config(home=Path(home), smtp_url=f"smtp://127.0.0.1:{port}", public_url="https://shop.example")
        with open_app(config) as app:
            who = Visitor(create_store(app, "Shop", "GBP", "Europe/London", None), "benchmark")
            change_settings(app, who, SETTINGS)
            people = [(f"reader{number}@example.com", f"Reader{number}") for number in range(READERS * size)]
            listed = Path(home, "people.csv")
            listed.write_text(
                "email,name,accepts_marketing\n" + "".join(f"{email},{name},yes\n" for email, name in people)
            )
            import_files(app, who, [listed])
            with app.db.write(who.store_id) as tx:
                audience = audiences.freeze(tx, "all", "", "launch")[0]
            lines = [
                {"product_id": n, "sku": "S", "title": f"Product {n}", "why": "", "before": 9, "after": 7, "was": 9}
                for n in range(6)
            ]
            dates = {"first_day": tx.today, "last_day": tx.today, "send_at": tx.now}
            texts = {
                "event": "Sale",
                "subject": "Sale: 20% off",
                "message": "It has begun.",
                "purpose": "launch",
                "via": "smtp",
            }
            rest = {"event_id": "", "claim": None, "code": None, "audience_sizes": {}, "expected_takings": 0}
            letter = letters.campaign(tx.store, Campaign(lines=lines, audience=audience, **dates, **texts, **rest))

            def reset() -> None:
                with app.db.connection() as conn:
                    conn.execute("TRUNCATE mails; DELETE FROM messages")

            def ours() -> None:
                with app.db.write(who.store_id) as tx:
                    message_id = mail.write(tx, "campaign", letter)
                    mail.address_to_audience(tx, message_id, audience.id, "", "launch")
                send_due(app, who.store_id)
                with app.db.read(who.store_id) as tx:
                    assert mail.get(tx, message_id).tally == {"sent": len(people)}

            text, html = (
                Engine().from_string(body.replace(NAME, " {{ name }}").replace(UNSUBSCRIBE_LINK, "{{ link }}"))
                for body in (letter.text, letter.html or "")
            )

            def build(email: str, name: str) -> EmailMultiAlternatives:
                link = f"https://shop.example/unsubscribe/{name}"
                headers = {"List-Unsubscribe": f"<{link}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}
                context = Context({"name": name, "link": link})
                message = EmailMultiAlternatives(
                    letter.subject, text.render(context), "shop@example.com", [email], headers=headers
                )
                message.attach_alternative(html.render(context), "text/html")
                return message

            # These two keep nothing, so a mail costs them the same however many there are.
            theirs_to = people if math.isinf(SECONDS) else people[:READERS]

            def peer() -> None:
                assert get_connection().send_messages(build(*person) for person in theirs_to) == len(theirs_to)

            def floor() -> None:
                prebuilt = build(*people[0]).message().as_bytes(linesep="\r\n")
                with smtplib.SMTP("127.0.0.1", port) as smtp:
                    for email, _ in theirs_to:
                        smtp.sendmail("shop@example.com", [email], prebuilt)

            mine, theirs, _ = side_by_side(
                {"T-Minus": ours, "Django": peer, "floor: one prebuilt message": floor}, reset
            ).values()
            speed = (len(people) / mine.seconds) / (len(theirs_to) / theirs.seconds)
            verdict(
                f"Our {len(people):,} mails, times the speed of Django's {len(theirs_to):,}", speed, speed >= 2, "2"
            )
    return {"Mail": mine.seconds}


if __name__ == "__main__":
    at_each_size(measure)
