"""Reads and writes of turns. Every write also updates the indexes and the work queue."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from memcli.store import conversations, derived_tables, labels, provenance, replies, tags, work_queue
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.derived_table import TurnContent
from memcli.store.filters import Selector, build_turn_condition
from memcli.store.rows import TURN_INDEX_BITS, TurnRow, decode_timestamp, encode_timestamp, get_address_range
from memcli.store.visibility import Visibility, restrict_clause
from memcli.text.words import extract_terms

SESSION_GAP_SECONDS = 6 * 3600
MAX_SESSION_TURNS = 500

_SELECT = """select turns.id, turns.uid, address, conversation_id, conversations.key, speaker, text, at, utc_offset,
    time_guessed, private, forgotten, pinned, reference, inherited_private, inherited_forgotten, ref, inputs.source,
    (select json_group_array(tag) from tags where turn_id = turns.id), details
    from turns cross join conversations on conversations.id = conversation_id
    cross join inputs on inputs.id = turns.input_id"""


@dataclass(frozen=True, kw_only=True)
class NewTurn:
    """A turn to insert. If `starts_session` is None, the time gap before the turn decides whether a session starts."""

    uid: str
    speaker: str
    text: str
    time: datetime
    time_guessed: bool = False
    ref: str | None = None
    tags: Sequence[str] = ()
    private: bool = False
    reference: bool = False
    forgotten: bool = False
    pinned: bool = False
    details: dict[str, Any] | None = None
    starts_session: bool | None = None
    # For a merged turn: its provenance in the other journal. The caller must then apply labels itself.
    imports: dict[str, bool] | None = None
    original: dict[str, Any] | None = None


def _parse_row(values: Sequence[Any]) -> TurnRow:
    turn_id, uid, address, conversation_id, conversation_key, speaker, text, at, utc_offset, *columns = values
    *flags, ref, source, tags_json, details = columns
    time_guessed, private, forgotten, pinned, reference, *inherited_flags = map(bool, flags)
    return TurnRow(
        turn_id, uid, address, conversation_id, conversation_key, speaker, text, decode_timestamp(at, utc_offset),
        time_guessed, private, forgotten, pinned, reference, ref, source,
        () if tags_json == "[]" else tuple(json.loads(tags_json)), details and json.loads(details), *inherited_flags,
    )  # fmt: skip


def select_turns(store: Store, visibility: Visibility, clause: str, parameters: Sequence[Any] = ()) -> list[TurnRow]:
    """Return the visible turns that the SQL `clause` (`where ... order by ...`) matches. Internal to `store`."""
    clause, parameters = restrict_clause(clause, parameters, visibility.build_turn_condition())
    return [_parse_row(values) for values in store.fetch_rows(f"{_SELECT} {clause}", parameters)]


def get_turns_by_id(store: Store, visibility: Visibility, turn_ids: Iterable[int]) -> dict[int, TurnRow]:
    return {
        turn.row_id: turn
        for turn in select_turns(
            store, visibility, f"where turns.id in {PARAMETER_LIST}", (encode_json_array(turn_ids),)
        )
    }


def get_turns_by_address(store: Store, visibility: Visibility, addresses: Iterable[int]) -> dict[int, TurnRow]:
    return {
        turn.address: turn
        for turn in select_turns(
            store, visibility, f"where address in {PARAMETER_LIST}", (encode_json_array(addresses),)
        )
    }


def get_turn_by_uid(store: Store, visibility: Visibility, uid: str) -> TurnRow | None:
    return next(iter(select_turns(store, visibility, "where turns.uid = ?", (uid,))), None)


def has_turn(store: Store, uid: str) -> bool:
    return bool(store.fetch_value("select 1 from turns where uid = ?", (uid,)))


def list_turn_ids(store: Store, uids: Iterable[str]) -> list[int]:
    """Return the ids of the stored turns among `uids`, in ascending order."""
    return store.fetch_column(
        f"select id from turns where uid in {PARAMETER_LIST} order by id", (encode_json_array(uids),)
    )


def list_conversation_turn_uids(store: Store, conversation_uid: int) -> list[str]:
    """Return the uids of a conversation's turns."""
    sql = "select uid from turns where conversation_id = (select id from conversations where uid = ?)"
    return store.fetch_column(sql, (conversation_uid,))


def list_operation_turns(store: Store, visibility: Visibility, operation_id: int) -> list[TurnRow]:
    """Return the turns that an operation stored, grouped by input."""
    return select_turns(
        store, visibility, "where turns.operation_id = ? order by turns.input_id, turns.id", (operation_id,)
    )


def get_format(store: Store, turn_id: int) -> str:
    """Return the name of the format from which a turn was imported."""
    return str(
        store.fetch_value("select format from inputs where id = (select input_id from turns where id = ?)", (turn_id,))
    )


def list_turns_at_times(
    store: Store, visibility: Visibility, conversation_uid: int, timestamps: Iterable[int]
) -> list[TurnRow]:
    """Return the visible turns of a conversation that have one of `timestamps`, in insertion order."""
    condition = "conversation_id = (select id from conversations where uid = ?)"
    return select_turns(
        store,
        visibility,
        f"where {condition} and at in {PARAMETER_LIST} order by turns.id",
        (conversation_uid, encode_json_array(timestamps)),
    )


def list_session_turns(store: Store, visibility: Visibility, session_id: int) -> list[TurnRow]:
    """Return a session's turns that `visibility` admits, in order, including forgotten ones."""
    return select_turns(
        store, visibility, "where address between ? and ? order by address", get_address_range(session_id)
    )


def list_surrounding_turns(store: Store, visibility: Visibility, turn: TurnRow, radius: int) -> list[TurnRow]:
    """Return `turn` and the visible, unforgotten turns of its session within `radius` positions of it, in order."""
    first_address, last_address = get_address_range(turn.session_id)
    parameters = (max(first_address, turn.address - radius), min(last_address, turn.address + radius), turn.address)
    clause = "where address between ? and ? and (not forgotten or address = ?) order by address"
    return select_turns(store, visibility, clause, parameters)


def list_latest_turns(
    store: Store, selector: Selector, limit: int | None = None, *, forgotten: bool = False
) -> list[TurnRow]:
    """Return the last `limit` turns that `selector` matches, oldest first. `forgotten` includes forgotten turns."""
    condition, parameters = build_turn_condition(selector, include_forgotten=forgotten)
    clause = f"where {condition} order by at desc, turns.id desc limit ?"
    return select_turns(store, selector.visibility, clause, [*parameters, -1 if limit is None else limit])[::-1]


def stream_turns(store: Store, selector: Selector, *, by_time: bool = False) -> Iterator[TurnRow]:
    """Yield the turns that `selector` matches, including forgotten ones, by conversation or, if `by_time`, by time."""
    condition, parameters = build_turn_condition(selector, include_forgotten=True)
    order = "date(at + utc_offset, 'unixepoch'), at" if by_time else "conversation_id"
    return map(_parse_row, store.stream_rows(f"{_SELECT} where {condition} order by {order}, turns.id", parameters))


def insert_turns(
    store: Store, new_turns: Sequence[NewTurn], conversation_id: int, input_id: int, operation_id: int
) -> list[int]:
    """Append `new_turns` to a conversation, and return their ids."""
    sql = "select id, next_position, last_at from sessions where conversation_id = ? order by id desc limit 1"
    session_id, position, last_at = next(iter(store.fetch_rows(sql, (conversation_id,))), (None, 0, 0))
    turn_ids, session_updates, contents = [], {}, []
    import_uid = provenance.get_import_uid(store, operation_id)
    for turn in _apply_labels(store, new_turns, conversation_id):
        at, utc_offset = encode_timestamp(turn.time)
        starts_session = abs(at - last_at) > SESSION_GAP_SECONDS if turn.starts_session is None else turn.starts_session
        if session_id is None or starts_session or position >= MAX_SESSION_TURNS:
            session_id, position = store.insert_row("sessions", conversation_id=conversation_id, last_at=at), 0
        address, text_terms = session_id << TURN_INDEX_BITS | position, extract_terms(turn.text)
        turn_id = store.insert_row(
            "turns", address=address, conversation_id=conversation_id, at=at, utc_offset=utc_offset,
            time_guessed=turn.time_guessed, speaker=turn.speaker, terms=len(text_terms), size=len(turn.text.encode()),
            private=turn.private, forgotten=turn.forgotten, pinned=turn.pinned, reference=turn.reference,
            input_id=input_id, operation_id=operation_id, uid=turn.uid, ref=turn.ref, text=turn.text,
            details=turn.details and json.dumps(turn.details, ensure_ascii=False),
            imports=provenance.encode_imports(turn.imports or {import_uid: turn.private}),
            original=json.dumps(turn.original, ensure_ascii=False) if turn.original else None,
        )  # fmt: skip
        if turn.tags:
            tags.replace_tags(store, turn_id, turn.tags)
        turn_ids.append(turn_id)
        contents.append(TurnContent(turn_id, address, turn.text, text_terms, turn.tags))
        position, last_at = position + 1, at
        session_updates[session_id] = (position, at, session_id)
    for flag in replies.INHERITED_FLAGS:
        if store.fetch_value(f"select 1 from turns indexed by turns_{flag} where {flag} limit 1"):
            reply_ids = [
                turn_id for turn_id, turn in zip(turn_ids, new_turns, strict=True) if turn.speaker == "assistant"
            ]
            inheriting_ids = [turn_id for turn_id in reply_ids if replies.inherits_flag(store, turn_id, flag)]
            sql = f"update turns set {flag} = 1, inherited_{flag} = 1 where id in {PARAMETER_LIST} and not {flag}"
            store.execute_sql(sql, (encode_json_array(inheriting_ids),))
    derived_tables.index_turns(store, contents)
    store.execute_many("update sessions set next_position = ?, last_at = ? where id = ?", session_updates.values())
    store.execute_many(
        "insert or ignore into speakers values (?, ?)", {(conversation_id, turn.speaker) for turn in new_turns}
    )
    store.increment_counter("turns", len(new_turns))
    work_queue.record_session_changes(store, session_updates)
    return turn_ids


def _apply_labels(store: Store, new_turns: Sequence[NewTurn], conversation_id: int) -> Iterator[NewTurn]:
    """Yield `new_turns`, with `private` set on those that have a privacy label or whose conversation has one."""
    conversation_uid = store.fetch_value("select uid from conversations where id = ?", (conversation_id,))
    is_labelled, has_turn_labels = (
        labels.is_conversation_private(store, conversation_uid),
        labels.has_turn_labels(store),
    )
    for turn in new_turns:
        is_private = is_labelled or (has_turn_labels and labels.is_turn_private(store, turn.uid, turn.text))
        yield replace(turn, private=True) if is_private and turn.imports is None else turn


def get_field_value(turn: TurnRow, field: str) -> Any:
    """Return the value of an editable `field` of `turn`, in the format of the edit log."""
    if field == "time":
        return {"time": turn.time.isoformat(), "guessed": turn.time_guessed}
    if field in replies.INHERITED_FLAGS:
        return getattr(turn, field) and not getattr(turn, f"inherited_{field}")
    return sorted(turn.tags) if field == "tags" else getattr(turn, field)


def set_field(store: Store, turn: TurnRow, field: str, value: Any) -> None:
    """Set `field` of `turn` to `value`. Call it through `edits`, which logs the change and updates dependents."""
    if field == "text":
        text_terms = extract_terms(value)
        derived_tables.remove_turns(store, [turn.row_id])
        sql = "update turns set text = ?, terms = ?, size = ? where id = ?"
        store.execute_sql(sql, (value, len(text_terms), len(value.encode()), turn.row_id))
        derived_tables.index_turns(store, [TurnContent(turn.row_id, turn.address, value, text_terms, turn.tags)])
    elif field == "time":
        time_columns = (*encode_timestamp(datetime.fromisoformat(value["time"])), value["guessed"])
        store.execute_sql(
            "update turns set at = ?, utc_offset = ?, time_guessed = ? where id = ?", (*time_columns, turn.row_id)
        )
    elif field == "tags":
        tags.replace_tags(store, turn.row_id, value)
        tags.delete_tag_keys(store, [turn.row_id])
        tags.insert_tag_keys(store, [TurnContent(turn.row_id, turn.address, turn.text, (), value)])
    elif field == "details":
        store.execute_sql("update turns set details = ? where id = ?", (value and json.dumps(value), turn.row_id))
    elif field in replies.INHERITED_FLAGS:
        is_inherited = not value and replies.inherits_flag(store, turn.row_id, field)
        sql = f"update turns set {field} = ?, inherited_{field} = ? where id = ?"
        store.execute_sql(sql, (bool(value) or is_inherited, is_inherited, turn.row_id))
    elif field in ("pinned", "reference"):
        store.execute_sql(f"update turns set {field} = ? where id = ?", (bool(value), turn.row_id))
    if field not in ("pinned", "tags"):
        work_queue.record_session_changes(store, [turn.session_id])


def delete_turns(store: Store, turn_ids: Sequence[int]) -> None:
    """Delete turns and their index entries. Call it through `removal`, which handles the rows that refer to them."""
    encoded_ids = encode_json_array(turn_ids)
    deleted_rows = store.fetch_rows(
        f"select address, conversation_id, input_id from turns where id in {PARAMETER_LIST}", (encoded_ids,)
    )
    derived_tables.remove_turns(store, turn_ids)
    store.execute_sql(f"delete from tags where turn_id in {PARAMETER_LIST}", (encoded_ids,))
    store.execute_sql(f"delete from turns where id in {PARAMETER_LIST}", (encoded_ids,))
    store.increment_counter("turns", -len(deleted_rows))
    work_queue.record_session_changes(store, [address >> TURN_INDEX_BITS for address, *_ in deleted_rows])
    conversations.delete_orphan_rows(store, [row[1] for row in deleted_rows], [row[2] for row in deleted_rows])
