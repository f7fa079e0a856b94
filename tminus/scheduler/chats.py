"""Saying what is waiting in one chat. A crash just after a message has gone repeats that one."""

from tminus.connectors.network import Network
from tminus.db import chats, services
from tminus.db.database import Begin
from tminus.db.services import Service


def speak(begin: Begin, service: Service) -> None:
    while True:
        with begin() as tx:
            message = chats.next_for(tx, service.id)
            if message is None:
                return
            url = services.values(tx, service)["url"]
        from tminus.connectors.chat import say

        say(url, Network(tx.config.allow_private), message.title, message.text)
        with begin() as tx:
            chats.said(tx, message)
