"""Saying something in a chat, through apprise. A chat's address is its password, so no message repeats it."""

import socket
from functools import cache

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.plugins import url_to_dict

from tminus.connectors.network import Network
from tminus.domain.refusal import Refusal

_HOSTED = {
    *("slack", "discord", "tgram", "telegram", "gchat", "workflow", "workflows"),
    *("pover", "pbul", "whatsapp", "twilio", "zulip"),
}
_OWN_SERVER = {name + s for name in ("ntfy", "gotify", "mmost", "rocket", "signal", "json") for s in ("", "s")}
"""Only these and the hosted ones: other schemes write to this machine's log, desktop or devices, or read its files."""
_OPTIONS = {
    *("to", "from", "token", "key", "auth", "mode", "priority", "sound", "silent", "thread", "topic", "channel"),
    *("channels", "team", "botname", "workspace", "sig", "sp", "sv", "api-version", "pa", "route", "routeid"),
}
"""Likewise: `template` and `attach` name a file to read."""
_LONGEST = 3500


@cache
def _asset() -> AppriseAsset:
    return AppriseAsset(app_id="T-Minus", app_desc="T-Minus", app_url="", image_url_mask="", image_url_logo="")


def _open(url: str, network: Network) -> NotifyBase:
    try:
        parts = url_to_dict(url)  # type: ignore[no-untyped-call]
    except ValueError:
        parts = None
    if parts is None or parts["schema"] not in _HOSTED | _OWN_SERVER:
        raise Refusal(
            "That is not a chat's address. Paste the webhook address from Slack, Discord, Teams or Google Chat, "
            "or write one like tgram://BOT_TOKEN/CHAT_ID or ntfy://TOPIC."
        )
    if unknown := set(parts["qsd"]) - _OPTIONS:
        raise Refusal(f'The option "{min(unknown)[:30]}" is not allowed in a chat\'s address.')
    chat = Apprise.instantiate(url, asset=_asset())
    if chat is None:
        raise Refusal("A part of that chat's address is missing or mistyped. Copy it again.")
    if parts["schema"] in _OWN_SERVER and chat.host:
        # Through a proxy, the guard on sockets would see only the proxy.
        try:
            network.addresses(chat.host.strip("[]"), chat.port or (443 if chat.secure else 80))
        except socket.gaierror:
            raise Refusal("No server has the name in that chat's address.") from None
    return chat


def say(url: str, network: Network, title: str, text: str) -> str:
    """Returns the name of the service."""
    chat = _open(url, network)
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
    # The plugin is called itself, since `Apprise.notify` moves to threads that the guard does not cover.
    with network.confined():
        if not chat.notify(body=text, title=title, body_format=NotifyFormat.TEXT):
            raise Refusal(f"{chat.service_name} could not be reached, or did not take the message. Check its address.")
    return str(chat.service_name)
