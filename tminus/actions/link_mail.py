"""Mailing a link that lets somebody in. It goes past the outbox, which every viewer can read."""

from email.headerregistry import Address

from tminus.app import App
from tminus.connectors import smtp
from tminus.connectors.mime import Mime
from tminus.domain.letter import Letter


def mail_link(app: App, server: str, sender: str, to: str, letter: Letter) -> str | None:
    """Returns why it did not go, if it did not."""
    content = Mime(letter, Address("T-Minus", addr_spec=sender)).for_reader(to, None, None, app.db.clock())
    try:
        with smtp.Connection(server, app.config) as connection:
            return connection.send(sender, to, content).detail
    except OSError as error:
        return str(error).rstrip(".")
