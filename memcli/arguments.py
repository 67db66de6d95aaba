"""Validation and conversion of the arguments of service functions: dates, filters, ids, tags and text."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from memcli.errors import NotFoundError, UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import DERIVED_KINDS, Filter
from memcli.store import memories, tags, turns
from memcli.store.filters import Selector
from memcli.store.rows import MemoryRow, Row
from memcli.store.visibility import Visibility
from memcli.text.cleaning import sanitize_text
from memcli.text.limits import MAX_TURN_CHARACTERS
from memcli.text.phrases import format_count
from memcli.text.tags import strip_tag_prefix

if TYPE_CHECKING:
    from memcli.text.dates import DateMention, Prefer


def clean_tags(tags: Iterable[str]) -> list[str]:
    """Return the distinct `tags`, without surrounding whitespace or a leading `#` or `@`."""
    if isinstance(tags, str):
        raise UsageError("Give tags as a list, such as tags=['work'].")
    return sorted({clean_tag for tag in tags if (clean_tag := strip_tag_prefix(sanitize_text(tag)))})


def check_importance(importance: float | None) -> None:
    """Raise `UsageError` unless `importance` is None or in [0, 1]."""
    if importance is not None and not 0 <= importance <= 1:
        raise UsageError("--importance must be between 0 and 1.")


def parse_time(services: ServiceContext, when: datetime | str) -> datetime:
    """Return `when` with a time zone. A date expression gives the start of its period, as for `--at`."""
    if isinstance(when, datetime):
        return when if when.tzinfo else when.astimezone()
    return parse_date_argument(services, when).start


def apply_date_order(services: ServiceContext, text: str) -> str:
    """Return `text` with its ambiguous numeric dates rewritten by the setting `date.order`."""
    from memcli.text.dates.order import disambiguate_dates

    return disambiguate_dates(text, services.get_setting("date.order"))


def parse_date_argument(services: ServiceContext, text: str, prefer: Prefer = "past") -> DateMention:
    """Parse a date argument, with day and month in the order of the setting `date.order`."""
    from memcli.text.dates import parse_period

    return parse_period(apply_date_order(services, text), services.get_current_time(), prefer=prefer)


def resolve_filter(services: ServiceContext, filters: Filter | None, *, prefer: Prefer = "past") -> Selector:
    """Return `filters` with its dates parsed, and limited to `services.visibility`."""
    filters = filters or Filter()
    if filters.on is not None and (filters.since or filters.until):
        raise UsageError("Give either --on, or --since and --until.")
    since, until = (filters.since, filters.until) if filters.on is None else (filters.on, filters.on)
    if isinstance(since, str):
        since = parse_date_argument(services, since, prefer).start
    if isinstance(until, str):
        until = parse_date_argument(services, until, prefer).end - timedelta(seconds=1)
    if isinstance(filters.tags, str) or isinstance(filters.not_tags, str):
        raise UsageError("Filter.tags and Filter.not_tags take a tuple, such as not_tags=('health',).")
    for tag in tags.list_unknown_tags(services.store, filters.not_tags):
        services.notify_once(f"No turn has the tag {tag!r}, so --not-tag excludes nothing. Check its spelling.")
    since, until = (time and parse_time(services, time) for time in (since, until))
    if since and until and since > until:
        raise UsageError(f"--since ({since:%Y-%m-%d %H:%M}) is later than --until ({until:%Y-%m-%d %H:%M}).")
    visibility = services.visibility.intersect(get_visibility(filters))
    return Selector(visibility, since, until, filters.speakers, filters.conversation, filters.source)


def get_visibility(filters: Filter) -> Visibility:
    """Return the privacy, tag and project restrictions of `filters`."""
    projects = () if filters.project is None else (filters.project,)
    return Visibility(
        include_private=filters.private, tags=tuple(filters.tags), not_tags=tuple(filters.not_tags), projects=projects
    )


def get_row(services: ServiceContext, id: str) -> Row:
    """Return the visible memory with the short id `id`. Raises `NotFoundError` if there is none."""
    match = re.fullmatch(r"\[?([a-z])([0-9]{1,18})\]?", id.strip().lower())
    if not match:
        raise NotFoundError(f"{id!r} is not a memory's id. Ids look like t41 or f7: `mem recall` shows them.")
    row: Row | None
    if match[1] == "t":
        row = turns.get_turns_by_id(services.store, services.visibility, [int(match[2])]).get(int(match[2]))
    else:
        row = memories.get_memories_by_id(services.store, services.visibility, [match[1] + match[2]]).get(
            match[1] + match[2]
        )
    if row is None or (isinstance(row, MemoryRow) and row.kind not in DERIVED_KINDS):
        raise NotFoundError(f"There is no memory {match[1]}{match[2]}. `mem recall` and `mem log` show ids.")
    return row


def list_rows(services: ServiceContext, ids: Iterable[str]) -> list[Row]:
    """Return the visible memories among `ids`, in that order."""
    ids = list(dict.fromkeys(ids))
    turn_ids = [int(id[1:]) for id in ids if id[:1] == "t" and id[1:].isascii() and id[1:].isdigit() and len(id) < 19]
    rows: dict[str, Row] = {
        turn.id: turn for turn in turns.get_turns_by_id(services.store, services.visibility, turn_ids).values()
    }
    rows |= {
        id: row
        for id, row in memories.get_memories_by_id(services.store, services.visibility, ids).items()
        if row.kind in DERIVED_KINDS
    }
    return [rows[id] for id in ids if id in rows]


def clean_text(services: ServiceContext, text: str, keep_secrets: bool = False) -> str:
    """Return typed `text` as it is stored: trimmed, sanitized, and with secrets masked unless `keep_secrets`."""
    from memcli.text.inline_data import strip_inline_data
    from memcli.text.secrets import mask_secrets

    text = sanitize_text(text).replace("\r\n", "\n").strip()
    if not text:
        raise UsageError("There is no text to store.")
    if len(text) > MAX_TURN_CHARACTERS:
        raise UsageError(f"A turn may have at most {MAX_TURN_CHARACTERS:,} characters. Split the text.")
    text, image_count = strip_inline_data(text)
    if image_count:
        services.reporter.notice(f"Skipped {format_count(image_count, 'inline file')}: only text is stored.")
    masked_text, secret_count = (text, 0) if keep_secrets else mask_secrets(text)
    if secret_count:
        services.reporter.notice(f"Masked {format_count(secret_count, 'secret')} before storing.")
    return masked_text
