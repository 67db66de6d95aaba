"""The model and persona of each conversation.

They are stored as settings that `export` omits, so an imported file cannot select a model. The keys contain the
conversation's digest, not its name.
"""

from dataclasses import dataclass

from memcli.store import conversations, settings
from memcli.store.connection import Store
from memcli.store.rows import compute_conversation_uid


@dataclass(frozen=True)
class Preferences:
    """`model` is a model id or "none". `persona` is a built-in name or an absolute path. None means unset."""

    model: str | None = None
    persona: str | None = None


def load_preferences(store: Store, conversation: str) -> Preferences:
    """Return the stored preferences. A new or imported conversation has none."""
    uid = compute_conversation_uid(conversation)
    if conversations.get_conversation_key(store, uid) is None:
        return Preferences()
    return Preferences(
        settings.get_setting(store, f"chat.model.{uid:x}"), settings.get_setting(store, f"chat.persona.{uid:x}")
    )


def save_preferences(store: Store, conversation: str, preferences: Preferences) -> None:
    """Store the preferences if the conversation exists."""
    uid = compute_conversation_uid(conversation)
    if conversations.get_conversation_key(store, uid) is not None:
        with store.begin_write():
            settings.set_setting(store, f"chat.model.{uid:x}", preferences.model)
            settings.set_setting(store, f"chat.persona.{uid:x}", preferences.persona)
