"""ShareGPT: `{"id", "conversations": [{"from", "value"}]}`, in an array or one to a line."""

from collections.abc import Iterator

from memcli.formats.messages import build_conversation
from memcli.formats.parsed import ParsedConversation
from memcli.formats.source import Source
from memcli.formats.values import list_objects


def matches_format(source: Source) -> bool:
    """Return whether `source` has objects whose `conversations` have `from` and `value` keys."""
    entries = (entry for record in source.json.sample for entry in list_objects(record.get("conversations")))
    return any("from" in entry and "value" in entry for entry in entries)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation per object in `source`."""
    for record in source.json.iterate_objects():
        entries = list_objects(record.get("conversations"))
        source.skipped.add_count("record", "no `conversations` list", not entries)
        messages = [entry | {"role": entry.get("from"), "content": entry.get("value")} for entry in entries]
        yield build_conversation(messages, record, source)
