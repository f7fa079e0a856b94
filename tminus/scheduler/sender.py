"""One pass over a message's queued mails, on several connections at once and within the rate limit."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from email.headerregistry import Address
from itertools import islice
from queue import Empty, SimpleQueue

from tminus.app import App
from tminus.connectors.mime import Mime
from tminus.connectors.smtp import Connection
from tminus.db import mail, sending, services
from tminus.db.database import Tx
from tminus.db.mail import Message
from tminus.db.sending import Recipient
from tminus.domain.letter import Outcome, is_public
from tminus.domain.refusal import Refusal

_FAILURES_IN_A_ROW = 20
"""So many mean that the server refuses us, not the addresses, and the rest must not be spent on it."""
_PAUSE_EVERY_SECONDS = 1
_SHORTEST_WAIT = 0.005
_LONGEST_GATHERING = 0.02

Result = tuple[Connection, int, Outcome | Exception]


class Sender:
    """`tx` commits each statement by itself. At most one mail per connection is ever marked as on its way."""

    def __init__(self, app: App, tx: Tx, message: Message, give_way: Callable[[], bool]) -> None:
        settings = tx.store.settings
        if settings.mail_from is None:
            raise Refusal("Mail needs the setting mail_from.")
        if message.kind == "campaign" and not is_public(tx.public_url):
            raise Refusal("A campaign needs a public https address for its unsubscribe link (the setting public_url).")
        self._app, self._tx, self._message, self._give_way = app, tx, message, give_way
        self._url, self._from, self._base = services.smtp_url(tx), settings.mail_from, tx.public_url
        self._mime = Mime(mail.letter(tx, message.id), Address(tx.store.name, addr_spec=settings.mail_from))
        self._results: SimpleQueue[Result] = SimpleQueue()
        self._failure: str | None = None
        self._stopped = False
        self._sent = self._failed_in_a_row = 0

    def send(self, queued: int) -> str | None:
        """Returns why some mail is still queued, if that is the server's doing."""
        with ExitStack() as stack:
            idle = [stack.enter_context(Connection(self._url, self._tx.config))]
            try:
                while len(idle) < min(self._tx.store.settings.mail_connections, queued // 10):
                    idle.append(stack.enter_context(Connection(self._url, self._tx.config)))
            except OSError:
                pass  # Many providers allow fewer connections, and those that we have will do.
            with ThreadPoolExecutor(len(idle)) as threads:
                self._keep_busy(idle, threads)
        return self._failure

    def _keep_busy(self, idle: list[Connection], threads: ThreadPoolExecutor) -> None:
        tx, queued, busy = self._tx, sending.queued(self._tx, self._message.id), 0
        outcomes: dict[int, Outcome] = {}
        next_at = pause_at = time.monotonic()
        while True:
            wanted = [] if self._stopped or self._app.stopping.is_set() else list(islice(queued, len(idle)))
            if wanted and next_at > time.monotonic() + _SHORTEST_WAIT:
                # What has gone is recorded before the wait, so that a crash in it leaves nothing unknown.
                sending.record_and_claim(tx, self._message.id, outcomes, [], tx.now)
                outcomes = {}
                self._app.stopping.wait(max(next_at - time.monotonic(), 0))
            began = time.monotonic()
            claimed = sending.record_and_claim(tx, self._message.id, outcomes, wanted, self._app.db.clock())
            commit_seconds = time.monotonic() - began
            next_at = max(next_at, time.monotonic()) + len(claimed) / tx.store.settings.mail_per_second
            for recipient in claimed:
                threads.submit(self._send_one, idle.pop(), recipient)
            busy, outcomes = busy + len(claimed), {}
            if not busy and not wanted:
                return
            for connection, mail_id, result in self._gathered(busy, min(commit_seconds, _LONGEST_GATHERING)):
                busy, outcomes[mail_id] = busy - 1, self._outcome(connection, result)
                idle.append(connection)
            if time.monotonic() > pause_at + _PAUSE_EVERY_SECONDS:
                sending.count_progress(tx, self._message.id, self._sent)
                self._sent, pause_at = 0, time.monotonic()
                self._stopped |= self._give_way()

    def _gathered(self, busy: int, seconds: float) -> Iterator[Result]:
        """The next result and those that soon follow. A slow commit is then shared by all the connections."""
        if not busy:
            return
        yield self._results.get()
        until = time.monotonic() + seconds
        with suppress(Empty):
            for _ in range(busy - 1):
                yield self._results.get(timeout=max(until - time.monotonic(), 0))

    def _send_one(self, connection: Connection, to: Recipient) -> None:
        result: Outcome | Exception
        try:
            link = to.unsubscribe_path and f"{self._base}{to.unsubscribe_path}"
            result = connection.send(
                self._from, to.address, self._mime.for_reader(to.address, to.name, link, self._app.db.clock())
            )
        except Exception as error:
            result = error
        self._results.put((connection, to.mail_id, result))

    def _outcome(self, connection: Connection, result: Outcome | Exception) -> Outcome:
        if isinstance(result, Exception):
            self._stopped, self._failure = True, f"The mail server failed: {result}"
            return Outcome("queued") if isinstance(result, OSError) else Outcome("unknown", str(result))
        self._sent += result.status == "sent"
        self._failed_in_a_row = 0 if result.status == "sent" else self._failed_in_a_row + 1
        if result.status == "queued" or self._failed_in_a_row >= _FAILURES_IN_A_ROW:
            self._failure = f"The mail server answers: {result.detail}"
        if not connection.is_open:
            self._failure = "The mail server closed the connection."
        self._stopped |= not connection.is_open or self._failed_in_a_row >= _FAILURES_IN_A_ROW
        return result
