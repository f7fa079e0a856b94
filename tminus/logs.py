"""The log of a server or worker: one JSON object a line, or plain text on a terminal, and never a secret."""

import logging
import os
import re
import sys
from collections.abc import Iterable

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from tminus.config import Config

_HIDDEN = (
    # Beyond its host, an address may be a password: a chat's, a calendar's, a signed download.
    (re.compile(r"\b(https?|smtps?|postgres(?:ql)?|s3)://(?:[^\s/]*@)?([\w.:\[\]-]*)[^\s\"')]*"), r"\1://\2"),
    (re.compile(r"\b(password=|bearer |basic )\S+", re.I), r"\1[hidden]"),
    (re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+"), "[address]"),
    # Postgres quotes the row that it refused.
    (re.compile(r"^(DETAIL|CONTEXT): .*", re.M), r"\1: [hidden]"),
)
_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|API_KEY")


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[hidden]")
    for pattern, instead in _HIDDEN:
        text = pattern.sub(instead, text)
    return text


def start_logging(config: Config) -> None:
    secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) >= 8]

    def without_secrets(_: WrappedLogger, __: str, entry: EventDict) -> EventDict:
        return {name: hide(value, secrets) if isinstance(value, str) else value for name, value in entry.items()}

    render: Processor = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        render = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(["store", "work", "method", "route", "status", "ms"]),
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            without_secrets,
            render,
        ]
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("tminus").setLevel(config.log_level.upper())
