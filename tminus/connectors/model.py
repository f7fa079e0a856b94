"""The language model, at any OpenAI-compatible endpoint. `chosen` has the `model`, its `url` and its `key`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from tminus.domain.questions import FORMS, Question
from tminus.domain.refusal import Refusal

if TYPE_CHECKING:
    from langchain_core.messages.ai import UsageMetadata
    from langchain_openai import ChatOpenAI

TIMEOUT_SECONDS = 45
LONGEST_ANSWER_TOKENS = 1500
_OPENAI = "https://api.openai.com/v1"


def chat_model(chosen: Mapping[str, str]) -> ChatOpenAI:
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    from tminus.connectors import guarded_http
    from tminus.connectors.network import Network

    # Only a store's own model has this, and only its address is not the operator's.
    network = Network(chosen["allow_private"]) if "allow_private" in chosen else None
    return ChatOpenAI(
        model=chosen["model"],
        base_url=chosen["url"] or _OPENAI,
        # A local server wants no key, but the client insists on one.
        api_key=SecretStr(chosen["key"] or "none"),
        timeout=TIMEOUT_SECONDS,
        max_retries=1,
        max_completion_tokens=LONGEST_ANSWER_TOKENS,
        stream_usage=True,
        http_client=network and guarded_http.client(network),
        http_async_client=network and guarded_http.async_client(network),
    )


def failed(error: Exception) -> Refusal:
    """Only its kind: a provider's own message may repeat the key."""
    if isinstance(cause := error.__cause__ or error, Refusal):
        return cause
    return Refusal(f"it failed with {type(error).__name__} {getattr(error, 'status_code', '')}".strip())


def cost_of(chosen: Mapping[str, str], used: UsageMetadata) -> Decimal | None:
    """In US dollars, at the provider's list price or else the model's maker's. `None` if neither is known."""
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=used["input_tokens"],
        output_tokens=used["output_tokens"],
        cache_read_tokens=used.get("input_token_details", {}).get("cache_read"),
    )
    for url in (chosen["url"] or _OPENAI, None):
        with suppress(LookupError, ValueError):
            return calc_price(usage, chosen["model"], provider_api_url=url).total_price
    return None


def ask(chosen: Mapping[str, str], question: Question) -> dict[str, Any]:
    form, messages = FORMS[question.form], [("system", question.instructions), ("human", question.text)]
    try:
        chat = chat_model(chosen).with_structured_output(form, method="json_schema")
        answer = form.model_validate(chat.invoke(messages))
    except Exception as error:
        raise failed(error) from None
    # Postgres cannot store a NUL, even in JSON.
    return dict(json.loads(answer.model_dump_json().replace("\\u0000", "")))
