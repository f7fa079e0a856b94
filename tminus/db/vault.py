"""Encrypting credentials, with a key that is never in the database."""

import hashlib
import hmac
import json
import os
import secrets
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken

from tminus.config import Config
from tminus.domain.refusal import Refusal


def key(config: Config) -> str:
    path = config.folder / "secret.key"
    if config.secret_key is None and not path.exists():
        # Linked into place whole, so that two processes cannot each make a key of their own.
        with tempfile.NamedTemporaryFile("w", dir=config.folder) as new, suppress(FileExistsError):
            new.write(secrets.token_urlsafe(32))
            new.flush()
            os.fsync(new.fileno())
            os.link(new.name, path)
    return config.secret_key.get_secret_value() if config.secret_key else path.read_text().strip()


def _cipher(secret: str) -> Fernet:
    return Fernet(urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()))


def derived(config: Config, purpose: str) -> str:
    """A secret that every process with this key agrees on."""
    return urlsafe_b64encode(hmac.digest(key(config).encode(), purpose.encode(), "sha256")).decode().rstrip("=")


def seal(config: Config, values: Mapping[str, str]) -> bytes:
    return _cipher(key(config)).encrypt(json.dumps(dict(values)).encode())


def reseal(config: Config, old_key: str, sealed: bytes) -> bytes:
    """What the old key could not open stays as it is, and is asked for again when it is needed."""
    try:
        return _cipher(key(config)).encrypt(_cipher(old_key).decrypt(sealed))
    except InvalidToken:
        return sealed


def unseal(config: Config, sealed: bytes) -> dict[str, str]:
    try:
        return dict(json.loads(_cipher(key(config)).decrypt(sealed)))
    except InvalidToken:
        raise Refusal(
            "The stored credentials were encrypted with another key. Set TMINUS_SECRET_KEY to the content of the "
            "secret.key that they were saved with, or enter them again."
        ) from None
