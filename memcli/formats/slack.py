"""Parse Slack's export: one directory per channel with one file per day, and lists of the users and channels."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from memcli.errors import FormatError
from memcli.formats.labels import Labels, read_labels
from memcli.formats.parsed import ParsedConversation, ParseOptions
from memcli.formats.skips import SkipCounter
from memcli.formats.source import Source
from memcli.formats.timestamps import compute_epoch_seconds
from memcli.formats.values import (
    JsonObject,
    coerce_list,
    coerce_string,
    get_nested_object,
    make_conversation_key,
    make_timestamped_turn,
)
from memcli.paths import is_regular_file

_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_SERVICE_SUBTYPES = (
    "channel_",
    "group_",
    "pinned_item",
    "unpinned_item",
    "bot_add",
    "bot_remove",
    "reminder_add",
    "tombstone",
)
_MARKUP = re.compile(r"<((?:[@#!]|\w++:)[^<>|]+)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class Workspace:
    """The user and channel metadata of an export."""

    users: dict[str, str]
    """Real names by id."""
    channels: dict[str, str]
    """Directory names by id."""
    channel_labels: dict[str, Labels]

    @classmethod
    def load_export(cls, read_list: Callable[[str], list[JsonObject]]) -> Workspace:
        """Build a workspace with `read_list`, which returns the objects in a top-level file, or [] if it is missing."""
        users = {coerce_string(user.get("id")): _get_real_name(user) for user in read_list("users.json")}
        channel_records = [channel for name in _CHANNEL_LISTS for channel in read_list(name)]
        names = {
            coerce_string(channel.get("id")): coerce_string(channel.get("name") or channel.get("id"))
            for channel in channel_records
        }
        return cls(
            users, names, {coerce_string(channel.get("id")): read_labels(channel) for channel in channel_records}
        )


def matches_format(source: Source) -> bool:
    """Return whether `source` has records with `ts` and `text`, as a channel's daily file does."""
    return any("ts" in record and "text" in record and "role" not in record for record in source.json.sample)


def parse_items(source: Source) -> Iterator[ParsedConversation]:
    """Yield the messages of a daily file. In an unzipped export, user names and the channel key are resolved."""
    workspace, directory_name = Workspace({}, {}, {}), None
    if source.name:
        channel = Path(source.name).absolute().parent
        if is_regular_file(users := channel.parent / "users.json"):
            workspace, directory_name = _load_workspace(channel.parent, users.stat().st_mtime_ns), channel.name
    yield build_conversation(source.json.iterate_objects("messages"), workspace, directory_name, source.skipped)


def build_conversation(
    messages: Iterable[JsonObject], workspace: Workspace, directory_name: str | None, skipped: SkipCounter
) -> ParsedConversation:
    """Build a conversation from a channel's `messages`, including thread replies, sorted by time."""
    users, entries = dict(workspace.users), []
    for message in messages:
        user = coerce_string(message.get("user"))
        if not users.get(user):
            users[user] = _get_real_name(get_nested_object(message, "user_profile"))
        if not coerce_string(message.get("subtype")).startswith(_SERVICE_SUBTYPES):
            bot = coerce_string(
                message.get("username")
                or get_nested_object(message, "bot_profile").get("name")
                or message.get("bot_id")
            )
            sender = "" if message.get("subtype") == "bot_message" and bot else user
            entries.append((message.get("ts"), sender, bot, message))
            if coerce_string(message.get("text")).strip():
                attachment_count = len(coerce_list(message.get("files"))) + len(coerce_list(message.get("attachments")))
                skipped.add_count("attachment", "not part of a message's text", attachment_count)
        else:
            skipped.add_count("message", "Slack's service notice")
    entries.sort(key=lambda message: (compute_epoch_seconds(message[0]), coerce_string(message[0])))
    turns = [
        make_timestamped_turn(
            _convert_markup(coerce_string(message.get("text")), users, workspace),
            (user and users[user]) or bot or user,
            timestamp,
            timestamp,
            record=message,
        )
        for timestamp, user, bot, message in entries
    ]
    # A channel's name, such as "general", is not a key, because it is not unique across workspaces.
    channel_id = next((key for key, name in workspace.channels.items() if name == directory_name), None)
    channel = ParsedConversation(
        turns, make_conversation_key("slack", channel_id), f"#{directory_name}" if directory_name else None
    )
    return workspace.channel_labels.get(channel_id or "", Labels()).apply_to_conversation(channel)


@lru_cache(maxsize=1)
def _load_workspace(export_root: Path, _mtime_ns: int) -> Workspace:
    def read_list(name: str) -> list[JsonObject]:
        try:
            with (export_root / name).open("rb") as file:
                return list(Source(file, name, ParseOptions(), []).json.iterate_objects())
        except FileNotFoundError:
            return []
        except (OSError, FormatError) as error:
            raise FormatError(f"Cannot read {name} of the Slack export: {error}") from None

    return Workspace.load_export(read_list)


def _get_real_name(user: JsonObject) -> str:
    profile = get_nested_object(user, "profile")
    return coerce_string(
        user.get("real_name") or profile.get("real_name") or user.get("display_name") or user.get("name")
    )


def _convert_markup(text: str, users: dict[str, str], workspace: Workspace) -> str:
    def replace_markup(match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        if target.startswith("@"):
            return "@" + (users.get(target[1:]) or label or target[1:])
        if target.startswith("#"):
            return "#" + (label or workspace.channels.get(target[1:]) or target[1:])
        if target.startswith("!"):
            return "@" + target[1:] if not label or target in ("!here", "!channel", "!everyone") else label
        return f"{label} ({target})" if label and label != target else target

    return _MARKUP.sub(replace_markup, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
