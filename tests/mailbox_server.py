"""A real SMTP server on loopback that keeps what it gets, and misbehaves on request."""

import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mailbox:
    def __init__(self, **options):
        self.received, self.answers, self.on_data = [], {}, lambda address, server: None
        self.port, self._options = free_port(), options
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, **self._options)
        self._controller.start()
        return self

    def stop(self, *_):
        self._controller.stop()

    __enter__, __exit__ = start, stop

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.answers:
            return self.answers[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        (address,) = envelope.rcpt_tos
        self.received.append((address, envelope.content))
        self.on_data(address, server)
        return "250 OK"

    def to(self, address):
        return [message_from_bytes(raw, policy=policy.default) for each, raw in self.received if each == address]

    def subscribers(self):
        return sorted(address for address, _ in self.received if address.endswith("@example.com"))
