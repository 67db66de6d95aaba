"""The service function that starts or continues a chat."""

import os
from pathlib import Path

from memcli.chat.loop import Chat
from memcli.chat.preferences import Preferences, load_preferences
from memcli.errors import UsageError
from memcli.generation.prompts import resolve_persona
from memcli.generation.window import Window
from memcli.passes.service_context import ServiceContext
from memcli.store import chat as queries
from memcli.text.cleaning import sanitize_text


def start_chat(
    services: ServiceContext,
    *,
    model: str | None = None,
    conversation: str | None = None,
    resume: bool = False,
    persona: str | Path | None = None,
    window: int | None = None,
) -> Chat:
    """Implement `Journal.chat`."""
    if conversation is not None and (resume or not conversation.strip()):
        raise UsageError("--conversation requires a non-empty key (--conversation trip) and cannot be used with -c.")
    if resume and not (conversation := queries.get_last_chat_key(services.store)):
        services.reporter.notice("There is no earlier chat, so a new one was started.")
    conversation = sanitize_text(conversation or f"chat-{services.get_current_time():%Y-%m-%d}-{os.urandom(3).hex()}")
    stored_preferences = load_preferences(services.store, conversation)
    return Chat(
        services,
        window=Window() if window is None else Window(window),
        conversation=conversation,
        preferences=Preferences(
            model or stored_preferences.model, resolve_persona(persona) if persona else stored_preferences.persona
        ),
    )
