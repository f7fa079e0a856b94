"""A letter as the bytes of a mail. All that its readers share is built once, since that is most of the work."""

import re
import secrets
from base64 import b64decode
from binascii import b2a_qp
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from html import escape

from tminus.domain.letter import NAME, UNSUBSCRIBE_LINK, Letter


class Mime:
    def __init__(self, letter: Letter, sender: Address) -> None:
        self._domain, slot = sender.domain, secrets.token_hex(16)
        mail = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
        mail["From"], mail["Subject"] = sender, letter.subject
        mail.set_content(slot, cte="quoted-printable")
        if letter.html:
            mail.add_alternative(slot, subtype="html", cte="quoted-printable")
        for name, content in sorted(letter.attachments.items(), reverse=True):
            if name.endswith(".pdf"):
                mail.add_attachment(b64decode(content), maintype="application", subtype="pdf", filename=name)
            else:
                mail.add_attachment(b64decode(content).decode(), subtype="csv", filename=name)
        self._around = mail.as_bytes().split(slot.encode())
        self._bodies = [re.sub(r"\r\n|\r|\n", "\r\n", body) for body in (letter.text, letter.html) if body]

    def for_reader(self, address: str, name: str | None, unsubscribe: str | None, now: datetime) -> bytes:
        """The address and the link are ours or checked, so neither can hold a line break."""
        headers = (
            f"To: {address}\r\nDate: {format_datetime(now)}\r\nMessage-ID: <{secrets.token_hex(12)}@{self._domain}>\r\n"
        )
        if unsubscribe:
            headers += f"List-Unsubscribe: <{unsubscribe}>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
        first_name = "".join(f" {word}" for word in (name or "").split()[:1])
        parts = [headers.encode(), self._around[0]]
        for body, greeting, after in zip(
            self._bodies, (first_name, escape(first_name)), self._around[1:], strict=False
        ):
            text = body.replace(UNSUBSCRIBE_LINK, unsubscribe or UNSUBSCRIBE_LINK).replace(NAME, greeting)
            parts += [b2a_qp(text.encode()), after]
        return b"".join(parts)
