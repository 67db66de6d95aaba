"""The speakers whose turns can contain facts and plans."""

from memcli.store import settings
from memcli.store.connection import Store

NON_HUMAN_SPEAKERS = ("assistant", "system", "tool", "developer", "function")


def get_user_names(store: Store) -> set[str]:
    """Return the case-folded names of the setting `me`."""
    return {name.casefold() for name in settings.get_user_names(store)}
