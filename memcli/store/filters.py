"""`Selector`, a `Filter` with its dates parsed and its visibility resolved, and its SQL."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from memcli.store.connection import PARAMETER_LIST, encode_json_array
from memcli.store.rows import compute_conversation_uid, encode_timestamp
from memcli.store.visibility import SOURCE_TURNS, Condition, Visibility, join_conditions

_MAX_UTC_OFFSET_SECONDS = 24 * 3600
# `--speaker user` and `--speaker me` match every name in the `me` setting.
_USER_NAMES_SQL = "(select value from json_each(coalesce((select value from settings where key = 'me'), '[]')))"


@dataclass(frozen=True)
class Selector:
    """Selects among the turns that `visibility` admits. The other fields are those of `Filter`."""

    visibility: Visibility
    since: datetime | None = None
    until: datetime | None = None
    speakers: tuple[str, ...] = ()
    conversation: str | None = None
    source: str | None = None

    @property
    def is_filtered(self) -> bool:
        """Whether it has any restriction other than privacy."""
        return self.visibility.is_scoped or self != Selector(self.visibility)


def build_turn_condition(selector: Selector, *, include_forgotten: bool = False) -> Condition:
    """Return the SQL condition on `turns` for `selector`, and its parameters."""
    conditions = [("1" if include_forgotten else "not turns.forgotten", []), selector.visibility.build_turn_condition()]
    if selector.since:
        conditions.append(_build_time_condition(selector.since, ">="))
    if selector.until:
        conditions.append(_build_time_condition(selector.until.replace(microsecond=0) + timedelta(seconds=1), "<"))
    if selector.speakers:
        sql = f"turns.speaker collate nocase in {PARAMETER_LIST}"
        if {"me", "user"} & {name.lower() for name in selector.speakers}:
            sql = f"({sql} or turns.speaker = 'user' or turns.speaker collate nocase in {_USER_NAMES_SQL})"
        conditions.append((sql, [encode_json_array(selector.speakers)]))
    if selector.conversation is not None:
        by_key_sql = "select id from conversations where uid = ?"
        by_title_sql = f"select id from conversations where title = ? collate nocase and not exists ({by_key_sql})"
        uid = compute_conversation_uid(selector.conversation)
        conditions.append(
            (f"turns.conversation_id in ({by_key_sql} union {by_title_sql})", [uid, selector.conversation, uid])
        )
    if selector.source is not None:
        sql = "turns.input_id in (select id from inputs where format = lower(?) or instr(lower(source), lower(?)))"
        conditions.append((sql, [selector.source] * 2))
    return join_conditions(*conditions)


def build_memory_condition(selector: Selector, *, include_forgotten: bool = False) -> Condition:
    """Return an SQL condition on `memories`: the memory is visible, and `selector` matches one of its sources."""
    conditions = [
        ("1" if include_forgotten else "not memories.forgotten", []),
        selector.visibility.build_memory_condition(),
    ]
    if selector.is_filtered:
        sql, parameters = build_turn_condition(selector, include_forgotten=include_forgotten)
        conditions.append((f"exists ({SOURCE_TURNS} and {sql})", parameters))
    return join_conditions(*conditions)


def _build_time_condition(boundary: datetime, operator: str) -> Condition:
    timestamp, utc_offset = encode_timestamp(boundary)
    if boundary.time() != time():
        return f"turns.at {operator} ?", [timestamp]
    # Compare a date in the turn's local time, as `log` displays it. The first predicate lets SQLite use the index.
    margin_seconds = -_MAX_UTC_OFFSET_SECONDS if operator == ">=" else _MAX_UTC_OFFSET_SECONDS
    local_timestamp = timestamp + utc_offset
    return f"turns.at {operator} ? and turns.at + turns.utc_offset {operator} ?", [
        local_timestamp + margin_seconds,
        local_timestamp,
    ]
