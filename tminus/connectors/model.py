"""The language model, at any OpenAI-compatible endpoint."""

import json
import os
from typing import Any

from tminus.domain.questions import FORMS, Question

TIMEOUT_SECONDS = 45


def ask(model: str, question: Question) -> dict[str, Any]:
    """The endpoint and its key come from `OPENAI_BASE_URL` and `OPENAI_API_KEY`."""
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    # A local server wants no key, but the client insists on one.
    key = SecretStr(os.environ.get("OPENAI_API_KEY") or "none")
    chat = ChatOpenAI(model=model, api_key=key, timeout=TIMEOUT_SECONDS, max_retries=1, max_completion_tokens=1500)
    form = FORMS[question.form]
    answer = chat.with_structured_output(form, method="json_schema").invoke(
        [("system", question.instructions), ("human", question.text)]
    )
    # Postgres cannot store a NUL, even in JSON.
    return dict(json.loads(form.model_validate(answer).model_dump_json().replace("\\u0000", "")))
