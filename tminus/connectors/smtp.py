"""Sending over SMTP, and telling apart what went, what did not, and what nobody can know."""

import smtplib
import ssl
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import make_msgid
from typing import Self
from urllib.parse import unquote

from pydantic import AnyUrl

from tminus.domain.letter import UNSUBSCRIBE_LINK, Letter, Outcome

TIMEOUT_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# A long unsubscribe link must stay on one line: folded, it is encoded, and mail programs ignore it.
_POLICY = policy.SMTP.clone(max_line_length=998, cte_type="7bit")


def compose(letter: Letter, sender: Address, to: str, now: datetime, unsubscribe: str | None) -> bytes:
    mail = EmailMessage(_POLICY.clone(max_line_length=76))
    mail["From"], mail["To"], mail["Subject"], mail["Date"] = sender, to, letter.subject, now
    mail["Message-ID"] = make_msgid(domain=sender.domain)
    if unsubscribe:
        mail["List-Unsubscribe"] = f"<{unsubscribe}>"
        mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    link = unsubscribe or UNSUBSCRIBE_LINK
    mail.set_content(letter.text.replace(UNSUBSCRIBE_LINK, link))
    if letter.html:
        mail.add_alternative(letter.html.replace(UNSUBSCRIBE_LINK, link), subtype="html")
    for name, content in sorted(letter.attachments.items(), reverse=True):
        if name.endswith(".pdf"):
            mail.add_attachment(b64decode(content), maintype="application", subtype="pdf", filename=name)
        else:
            mail.add_attachment(b64decode(content).decode(), subtype="csv", filename=name)
    return mail.as_bytes(policy=_POLICY)


class Connection:
    """Beyond this machine it always uses TLS, and checks the server's certificate."""

    def __init__(self, url: AnyUrl) -> None:
        self._url = url

    def __enter__(self) -> Self:
        url, host = self._url, (self._url.host or "").strip("[]")
        tls = ssl.create_default_context()
        if url.scheme == "smtps":
            self._smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, timeout=TIMEOUT_SECONDS, context=tls)
        else:
            self._smtp = smtplib.SMTP(host, url.port or 587, timeout=TIMEOUT_SECONDS)
        try:
            if url.scheme == "smtp" and host not in _LOOPBACK:
                self._smtp.starttls(context=tls)
            self._smtp.ehlo_or_helo_if_needed()
            if url.username:
                self._smtp.login(unquote(url.username), unquote(url.password or ""))
        except BaseException:
            self._smtp.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._smtp.quit()
        self._smtp.close()

    @property
    def is_open(self) -> bool:
        return self._smtp.sock is not None

    def send(self, sender: str, to: str, content: bytes) -> Outcome:
        """Raises `OSError` only when the mail has certainly not gone, for a cause that is not its own."""
        if not to.isascii():
            return Outcome("refused", "The address has letters outside ASCII.")
        code, text = self._smtp.mail(sender)
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, text, sender)
        code, text = self._smtp.rcpt(to)
        if code in (250, 251):
            try:
                code, text = self._smtp.data(content)
            except smtplib.SMTPDataError as error:
                code, text = error.smtp_code, bytes(error.smtp_error)  # type: ignore[arg-type]
            except OSError:
                code = -1
            if code == 250:
                return Outcome("sent")
            if code < 400:
                self._smtp.close()
                return Outcome("unknown", "The connection broke before the mail server answered.")
        with suppress(OSError):
            self._smtp.rset()
        return Outcome("refused" if code >= 500 else "queued", f"{code} {text.decode(errors='replace')}")
