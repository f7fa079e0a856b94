"""The language model, at any OpenAI-compatible endpoint."""

import json
from collections.abc import Mapping
from typing import Any

from tminus.domain.questions import FORMS, Question
from tminus.domain.refusal import Refusal

TIMEOUT_SECONDS = 45


def ask(chosen: Mapping[str, str], question: Question) -> dict[str, Any]:
    """`chosen` has the `model`, its `url` and its `key`."""
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    form = FORMS[question.form]
    try:
        chat = ChatOpenAI(
            model=chosen["model"],
            base_url=chosen["url"] or "https://api.openai.com/v1",
            # A local server wants no key, but the client insists on one.
            api_key=SecretStr(chosen["key"] or "none"),
            timeout=TIMEOUT_SECONDS,
            max_retries=1,
            max_completion_tokens=1500,
        )
        messages = [("system", question.instructions), ("human", question.text)]
        answer = form.model_validate(chat.with_structured_output(form, method="json_schema").invoke(messages))
    except Exception as failure:
        # Only its kind: a provider's own message may repeat the key.
        raise Refusal(
            f"it failed with {type(failure).__name__} {getattr(failure, 'status_code', '')}".strip()
        ) from None
    # Postgres cannot store a NUL, even in JSON.
    return dict(json.loads(answer.model_dump_json().replace("\\u0000", "")))
