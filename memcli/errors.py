"""The expected errors of `memcli`. Each message names the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager


class MemError(Exception):
    """The base class of every expected error."""


class UsageError(MemError):
    """An argument is invalid, such as an unparseable date, an empty selector or an unknown setting."""


class NotFoundError(MemError):
    """No memory or operation has this id."""


class FormatError(MemError):
    """An input cannot be parsed. None of it was stored."""


class StoreError(MemError):
    """The journal file cannot be opened, read or written."""


class ModelError(MemError):
    """A local model cannot be loaded, or a language model failed."""


@contextmanager
def report_unsaved_text(kind: str, text: str) -> Iterator[None]:
    """Append `text` to the message of a `StoreError` that prevents it from being stored."""
    try:
        yield
    except StoreError as error:
        raise StoreError(f"{error}\nThis {kind} was not stored:\n{text}") from error


MODEL_SELECTION_HINT = (
    "Select one with `mem config chat.model NAME`; `llm models` lists the names.\n"
    "A hosted model needs a key first (`llm keys set openai`), and a local one a plugin (`llm install llm-ollama`)."
)
