"""The output of `jrnl --format json`."""

from collections.abc import Iterator
from dataclasses import replace

from memcli.formats.jrnl import build_conversation
from memcli.formats.labels import read_labels
from memcli.formats.markdown import apply_labels_and_comments
from memcli.formats.parsed import ParsedConversation
from memcli.formats.source import Source
from memcli.formats.values import coerce_string, list_objects
from memcli.text.comments import mask_comments


def matches_format(source: Source) -> bool:
    """Return whether `source` has `entries` with a title, a body and a date."""
    sampled_entries = (entry for record in source.json.sample for entry in list_objects(record.get("entries")))
    return any({"title", "body", "date"} <= entry.keys() for entry in sampled_entries)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield one conversation with a turn for each entry."""
    timestamps, texts, labels = [], [], []
    comments: list[str] = []
    for entry in source.json.iterate_objects("entries"):
        timestamps.append(f"{coerce_string(entry.get('date'))} {coerce_string(entry.get('time'))}")
        texts.append(
            mask_comments(f"{coerce_string(entry.get('title'))}\n{coerce_string(entry.get('body'))}", None, comments)
        )
        labels.append(read_labels(entry))
    conversation = build_conversation(timestamps, texts, source)
    turns = [label.apply_to_turn(turn) for label, turn in zip(labels, conversation.turns, strict=True)]
    yield apply_labels_and_comments(replace(conversation, turns=turns), comments)
