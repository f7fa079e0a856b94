from fastapi.responses import Response

from tminus.actions import assistant
from tminus.db import conversations
from tminus.web.access import Visit, needs
from tminus.web.api.answers import Arguments, Limit, answer, new_router, read
from tminus.web.forms import Before, Skip

router = new_router("assistant")


class Question(Arguments):
    text: str
    conversation: str | None = None
    """To go on with one. Without it, a new one begins."""


@router.post("/ask", response_model=assistant.Reply)
@needs("propose")
def ask(visit: Visit, given: Question) -> Response:
    """Answers when the assistant has."""
    return answer(visit, assistant.ask(visit.app, visit.who, given.text, given.conversation))


@router.get("/conversations", response_model=list[conversations.Conversation])
@needs("propose")
def list_conversations(visit: Visit, skip: Skip = 0, limit: Limit = 100) -> Response:
    return read(visit, lambda tx: conversations.latest(tx, visit.who, skip, limit))


@router.get("/conversations/{conversation_id}", response_model=assistant.Transcript)
@needs("propose")
def get_conversation(visit: Visit, conversation_id: str, before: Before = None) -> Response:
    return read(visit, lambda tx: assistant.read_conversation(tx, visit.who, conversation_id, before=before))
