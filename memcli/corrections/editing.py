"""Editing the fields of a memory."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

from memcli.agenda.service import build_move_edits
from memcli.arguments import check_importance, clean_tags, clean_text, get_row, parse_date_argument, parse_time
from memcli.corrections.flags import format_flagged_sources
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import Memory
from memcli.store import edits, turns, work_queue
from memcli.store.rows import MemoryRow, Row, TurnRow
from memcli.text.phrases import format_id_list
from memcli.text.tags import find_inline_tags, normalize_tag

# A period that starts at midnight and is longer than this was given as a date, without a time of day.
_MAX_CLOCK_PERIOD = timedelta(hours=20)


def edit_memory(
    services: ServiceContext,
    id: str,
    *,
    text: str | None = None,
    at: datetime | str | None = None,
    tags: Sequence[str] = (),
    untags: Sequence[str] = (),
    private: bool | None = None,
    importance: float | None = None,
) -> Memory:
    """Implement `Journal.edit`."""
    values: dict[str, Any] = {} if private is None else {"private": private}
    if text is not None:
        values["text"] = clean_text(services, text)
    with services.store.begin_write():
        row, sequence_number = get_row(services, id), work_queue.get_sequence_number(services.store)
        if isinstance(row, TurnRow):
            values |= _build_turn_edits(services, row, values, at, tags, untags, importance)
        else:
            values |= _build_memory_edits(services, row, values, at, bool(tags or untags), importance)
        private_reason = _find_private_reason(row, values.get("text", row.text)) if private is None else None
        changes = [(row.uid, *item) for item in (values | ({"private": True} if private_reason else {})).items()]
        exposed_sources = _list_exposed_sources(services, row) if private else []
        changes += [(turn.uid, "private", True) for turn in exposed_sources]
        if isinstance(row, MemoryRow) and (new_tags := _find_new_inline_tags(row, values)):
            # Filters read the tags of a derived memory from its source turns.
            changes += [(turn.uid, "tags", _add_tags(turn, new_tags)) for turn in _list_source_turns(services, row)]
        with services.begin_correction("edit", row.id) as operation_id:
            edits.apply_changes(services.store, changes, services.get_current_time(), operation_id)
    if private_reason:
        services.reporter.notice(
            f"The text {private_reason}, so {row.id} is now private. To reverse that: mem edit {row.id} --public"
        )
    if exposed_sources:
        source_ids = format_id_list([turn.id for turn in exposed_sources])
        services.reporter.notice(
            f"{row.id} is derived from {source_ids}, now private too. To reverse both changes: mem undo"
        )
    has_turn_changes = isinstance(row, TurnRow) and bool({"text", "private"} & values.keys())
    services.run_pending_passes(sequence_number, embed=has_turn_changes or bool(exposed_sources))
    return get_row(services, id).to_record()


def _list_source_turns(services: ServiceContext, row: MemoryRow) -> list[TurnRow]:
    return list(turns.get_turns_by_id(services.store, services.visibility, row.sources).values())


def _list_exposed_sources(services: ServiceContext, row: Row) -> list[TurnRow]:
    """Return the source turns of a fact or a plan that have no private flag of their own. They repeat its text."""
    if isinstance(row, TurnRow) or row.kind not in ("fact", "plan"):
        return []
    return [turn for turn in _list_source_turns(services, row) if not turns.get_field_value(turn, "private")]


def _find_new_inline_tags(row: Row, requested_values: dict[str, Any]) -> list[str]:
    """Return the inline tags that are in the requested text and not in the current text of `row`."""
    old_keys = set(map(normalize_tag, find_inline_tags(row.text)))
    return [tag for tag in find_inline_tags(requested_values.get("text", "")) if normalize_tag(tag) not in old_keys]


def _add_tags(turn: TurnRow, new_tags: Sequence[str]) -> list[str]:
    """Return the union of `new_tags` and the tags of `turn`, whose spelling takes precedence."""
    return list({normalize_tag(tag): tag for tag in (*clean_tags(new_tags), *turn.tags)}.values())


def _build_turn_edits(
    services: ServiceContext,
    turn: TurnRow,
    requested_values: dict[str, Any],
    at: datetime | str | None,
    tags: Sequence[str],
    untags: Sequence[str],
    importance: float | None,
) -> dict[str, Any]:
    if importance is not None:
        raise UsageError(f"--importance applies only to a fact or a plan. To exempt {turn.id} from decay, pin it.")
    if requested_values.get("private") is False and (sources := format_flagged_sources(services, turn, "private")):
        raise UsageError(f"{turn.id} is private because it answers or cites {sources}. Make that public first.")
    all_tags = _add_tags(turn, [*_find_new_inline_tags(turn, requested_values), *clean_tags(tags)])
    removed_keys = set(map(normalize_tag, clean_tags(untags)))
    values: dict[str, Any] = {"tags": [tag for tag in all_tags if normalize_tag(tag) not in removed_keys]}
    if at is not None:
        values["time"] = {"time": _parse_new_time(services, at, turn.time).isoformat(), "guessed": False}
    return values


def _parse_new_time(services: ServiceContext, at: datetime | str, old_time: datetime) -> datetime:
    """Parse `at`. If it has no time of day, use that of `old_time`."""
    if isinstance(at, str):
        period = parse_date_argument(services, at)
        if period.start.time() == time() and period.end - period.start > _MAX_CLOCK_PERIOD:
            combined_time = datetime.combine(period.start.date(), old_time.timetz()).replace(microsecond=0)
            is_local = old_time.utcoffset() == old_time.astimezone().utcoffset()
            return combined_time.replace(tzinfo=None).astimezone() if is_local else combined_time
    return parse_time(services, at).replace(microsecond=0)


def _build_memory_edits(
    services: ServiceContext,
    row: MemoryRow,
    requested_values: dict[str, Any],
    at: datetime | str | None,
    has_tag_changes: bool,
    importance: float | None,
) -> dict[str, Any]:
    source_ids = format_id_list([f"t{turn_id}" for turn_id in row.sources])
    if has_tag_changes:
        raise UsageError(f"Only turns can be tagged. {row.id} is derived from {source_ids}.")
    if row.kind not in ("fact", "plan") and ("text" in requested_values or at or importance is not None):
        raise UsageError(f"A {row.kind} is derived from its source turns. Edit those: {source_ids}.")
    if requested_values.get("private") is False and (
        private_ids := [turn.id for turn in _list_source_turns(services, row) if turn.private]
    ):
        commands = "; ".join(f"mem edit {memory_id} --public" for memory_id in (*private_ids, row.id))
        raise UsageError(f"{row.id} is private because a source turn is. Make that public first: {commands}")
    check_importance(importance)
    values: dict[str, Any] = {} if importance is None else {"importance": importance}
    if row.kind == "fact" and "text" in requested_values:
        values["object"] = _extract_corrected_object(row.text, row.data["object"], requested_values["text"])
    if at is not None and row.kind == "plan":
        values |= build_move_edits(services, row, at if isinstance(at, str) else at.isoformat())
    elif at is not None:
        values |= dict.fromkeys(("time", "valid_from"), parse_time(services, at).replace(microsecond=0).isoformat())
    return values


def _extract_corrected_object(sentence: str, old_object: str, corrected_sentence: str) -> str:
    """Return the span of `corrected_sentence` that replaces `old_object` in `sentence`, or the whole string."""
    prefix, separator, suffix = sentence.partition(old_object)
    if old_object in corrected_sentence:
        return old_object
    if separator and corrected_sentence.startswith(prefix):
        return corrected_sentence[len(prefix) :].removesuffix(suffix).strip(" .") or corrected_sentence
    return corrected_sentence


def _find_private_reason(row: Row, text: str) -> str | None:
    """Return the phrase that reports a password or a comment which `text` adds to `row`, or None.

    Returns None if `row` has a private flag of its own.
    """
    if text == row.text or (row.private and not getattr(row, "inherited_private", False)):
        return None
    from memcli.text.comments import has_closed_comment
    from memcli.text.passwords import find_passwords

    new_passwords, old_passwords = (
        {version[start:end] for start, end in find_passwords(version)} for version in (text, row.text)
    )
    if new_passwords - old_passwords:
        return "states a password"
    has_changed_comments = text.split("%%")[1:-1] != row.text.split("%%")[1:-1] or not has_closed_comment(row.text)
    return "has a %% comment" if has_closed_comment(text) and has_changed_comments else None
