"""The settings that `mem config` offers: their help texts, defaults and parsers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memcli.errors import UsageError
from memcli.store import settings as stored
from memcli.store.connection import Store


@dataclass(frozen=True)
class Setting:
    """`parse` converts typed text to the stored value, or raises `ValueError` with the expected form."""

    help: str
    default: Any
    parse: Callable[[str], Any]


def _parse_boolean(text: str) -> bool:
    if text.lower() not in ("on", "off", "true", "false", "yes", "no", "1", "0"):
        raise ValueError("on or off")
    return text.lower() in ("on", "true", "yes", "1")


def _parse_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit()) or len(text) > 3:
        raise ValueError("a whole number from 0 to 999")
    return int(text)


def _parse_date_order(text: str) -> str:
    if text.lower() not in ("dmy", "mdy"):
        raise ValueError("dmy or mdy")
    return text.lower()


def _reject_typed_value(text: str) -> Any:
    raise ValueError("no typed value, as it is learned: reset it with --unset")


SETTINGS = {
    "me": Setting("The speakers who are you, separated by commas.", [], _parse_names),
    "chat.model": Setting(
        "The language model for chat and ask, or none. Unset: the default that you set in llm.", None, str
    ),
    "passes.model": Setting("The language model for the passes. Unset: none, and no text is sent.", None, str),
    "date.order": Setting("How imports and filters read 03/04/2025: dmy or mdy.", None, _parse_date_order),
    "forgetting": Setting("Whether the retention of unused memories decays.", True, _parse_boolean),
    "backups": Setting("How many daily backups `consolidate` keeps.", 3, _parse_count),
    "ranking.learning": Setting("Whether citations and feedback adjust the ranking.", True, _parse_boolean),
    "ranking.adjustment": Setting("The learned changes to the ranking weights.", {}, _reject_typed_value),
    "segment.guidelines": Setting("A model's guidelines for segmenting, from `segment --learn`.", None, str),
}


def get_declaration(key: str) -> Setting:
    """Return the declaration of the setting `key`. Raises `UsageError` if it is unknown."""
    if key not in SETTINGS:
        raise UsageError(f"There is no setting {key!r}. The settings are: {', '.join(SETTINGS)}.")
    return SETTINGS[key]


def get_value(store: Store, key: str) -> Any:
    """Return the stored value of the setting `key`, or its default."""
    return stored.get_setting(store, key, get_declaration(key).default)


def parse_value(key: str, text: str) -> Any:
    """Parse `text` as a value of the setting `key`. Raises `UsageError` if it is invalid."""
    try:
        return get_declaration(key).parse(text.strip())
    except ValueError as error:
        raise UsageError(f"{key} takes {error}.") from error
