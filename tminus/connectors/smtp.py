"""Sending over SMTP, and telling apart what went, what did not, and what nobody can know."""

import smtplib
import ssl
from contextlib import nullcontext, suppress
from typing import Self
from urllib.parse import unquote, urlsplit

from tminus.config import Config
from tminus.connectors.network import Network
from tminus.domain.letter import Outcome

TIMEOUT_SECONDS = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    """Beyond this machine it uses TLS and checks the server's certificate, unless the operator says `?tls=no`."""

    def __init__(self, url: str, config: Config) -> None:
        self._url = urlsplit(url)
        self._guard = nullcontext if url == str(config.smtp_url) else Network(config.allow_private).confined

    def __enter__(self) -> Self:
        url, host = self._url, self._url.hostname or ""
        tls = ssl.create_default_context()
        with self._guard():
            if url.scheme == "smtps":
                self._smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, timeout=TIMEOUT_SECONDS, context=tls)
            else:
                self._smtp = smtplib.SMTP(host, url.port or 587, timeout=TIMEOUT_SECONDS)
        try:
            self._smtp.ehlo_or_helo_if_needed()
            # On this machine nobody is listening in, so TLS is used only if a password is to go over it.
            offered = url.username and self._smtp.has_extn("starttls")
            if url.scheme == "smtp" and (offered or not (host in _LOOPBACK or url.query == "tls=no")):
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
