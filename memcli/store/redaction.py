"""Redaction of erased text in the metadata of remaining turns: titles, keys, speakers, tags, paths and settings."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from memcli.store import edits, erased_tags, memory_writes, provenance, turns, work_queue
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_turn_condition
from memcli.store.rows import TURN_INDEX_BITS, encode_timestamp
from memcli.store.text_search import has_json_match, iterate_strings
from memcli.store.visibility import UNRESTRICTED
from memcli.text.literal_matching import LiteralPattern

# Built-in names contain no user text, and other modules compare against them.
_BUILT_IN_SPEAKERS = "('user', 'assistant')"
_BUILT_IN_SOURCES = "('note', 'chat', 'stdin')"


@dataclass
class Redaction:
    """The metadata that matches `pattern`: for each kind, the rows of its query in `find_metadata`."""

    pattern: LiteralPattern
    is_global: bool
    rows: dict[str, list[tuple[int | str, str]]] = field(default_factory=dict)

    def count_values(self) -> dict[str, int]:
        """Return the number of distinct matching values of each kind that has any."""
        return {kind: len({value for _, value in rows}) for kind, rows in self.rows.items() if rows}


def find_metadata(store: Store, selector: Selector, text: str) -> Redaction:
    """Find `text` in the metadata of the turns that `selector` matches, and in paths and settings if unfiltered."""
    redaction = Redaction(LiteralPattern(text, is_identifier=True), is_global=not selector.is_filtered)
    condition, parameters = build_turn_condition(selector, include_forgotten=True)
    conversations_sql = f"(select conversation_id from turns where {condition})"
    queries = {
        "title": f"select id, title from conversations where title != '' and id in {conversations_sql}",
        "project": f"select id, project from conversations where project != '' and id in {conversations_sql}",
        "conversation key": f"""select id, key from conversations
            where keyed and key != 'notes' and key not like 'erased:%' and id in {conversations_sql}""",
        "speaker": f"""select * from speakers
            where name not in {_BUILT_IN_SPEAKERS} and conversation_id in {conversations_sql}""",
        "ref": f"select id, ref from turns where ref is not null and {condition}",
        "tag": f"select turn_id, tag from tags where turn_id in (select id from turns where {condition})",
        "removed tag": f"""select edits.uid, edits.value || before from edits cross join turns on turns.uid = target
            where field = 'tags' and {condition}""",
        "source path": f"""select id, source from inputs
            where source not in {_BUILT_IN_SOURCES} and id in (select input_id from turns where {condition}
            union select input_id from conversations where id in {conversations_sql})""",
    }
    for kind, sql in queries.items():
        rows = store.stream_rows(sql, parameters * (2 if kind == "source path" else 1))
        redaction.rows[kind] = [row for row in rows if redaction.pattern.has_match(row[1])]
    if redaction.is_global:
        json_queries = {
            "registered path": "select digest, json_array(path, options ->> 'conversation') from paths",
            "path option": "select digest, tags from path_options",
            "setting": "select key, value from settings union select key, value from setting_changes",
        }
        for kind, sql in json_queries.items():
            redaction.rows[kind] = [row for row in store.stream_rows(sql) if has_json_match(redaction.pattern, row[1])]
    return redaction


def list_turns_to_protect(store: Store, redaction: Redaction, erased_ids: Collection[int]) -> list[int]:
    """Return the public turns that the redaction would expose to models, and that it therefore makes private.

    A removed tag no longer excludes its turns. A renamed speaker's facts get new ids, and so lose their flags.
    """
    sql = f"""select id from turns where id in {PARAMETER_LIST} and (not private or inherited_private)
        union select turns.id from memories cross join sources using (serial) cross join turns on turns.id = turn_id
        where conversation_id in {PARAMETER_LIST} and not turns.private and not turns.forgotten
        and kind in ('fact', 'plan')
        and memories.uid in (select target from edits where field in ('private', 'forgotten'))
        and (memories.private or memories.forgotten) order by 1"""
    parameters = [encode_json_array(key for key, _ in redaction.rows[kind]) for kind in ("tag", "speaker")]
    return [turn_id for turn_id in store.fetch_column(sql, parameters) if turn_id not in erased_ids]


def redact_metadata(store: Store, redaction: Redaction, now: datetime, operation_id: int) -> None:
    """Remove the matches that `find_metadata` found, from the rows that still exist."""
    rows, pattern = redaction.rows, redaction.pattern
    for turn in turns.get_turns_by_id(store, UNRESTRICTED, list_turns_to_protect(store, redaction, ())).values():
        edits.change_memory(store, turn, now, operation_id, private=True)
    for column in ("title", "project"):
        store.execute_many(f"update conversations set {column} = '' where id = ?", [row[:1] for row in rows[column]])
    # `compute_conversation_uid` reads the uid from such a key, so the original key still identifies the conversation.
    keys = [row[:1] for row in rows["conversation key"]]
    store.execute_many("update conversations set key = printf('erased:%x', uid) where id = ?", keys)
    refs = [(pattern.redact_text(ref), turn_id) for turn_id, ref in rows["ref"]]
    store.execute_many("update turns set ref = ? where id = ?", refs)
    _redact_tags(store, redaction, now, operation_id)
    for conversation_id, name in rows["speaker"]:
        _rename_speaker(store, int(conversation_id), name, pattern.redact_text(name))
    for input_id, source in rows["source path"]:
        _rename_input(store, int(input_id), pattern.redact_text(source))
    if redaction.is_global:
        _redact_settings(store, pattern)
        summaries = store.fetch_rows("select id, summary from operations")
        redacted_rows = [(pattern.redact_text(text), row_id) for row_id, text in summaries if pattern.has_match(text)]
        store.execute_many("update operations set summary = ? where id = ?", redacted_rows)
        _retract_matching_memories(store, pattern)


def _redact_tags(store: Store, redaction: Redaction, now: datetime, operation_id: int) -> None:
    pattern = redaction.pattern
    tagged_turns = turns.get_turns_by_id(
        store, UNRESTRICTED, {int(turn_id) for turn_id, _ in redaction.rows["tag"]}
    ).values()
    for turn in tagged_turns:
        edits.change_memory(
            store, turn, now, operation_id, tags=sorted(tag for tag in turn.tags if not pattern.has_match(tag))
        )
    # The edits keep their uids, so that a merge does not add them again.
    sql = f"""select uid, target, value, before from edits where field = 'tags'
        and (uid in {PARAMETER_LIST} or target in {PARAMETER_LIST})"""
    parameters = (
        encode_json_array(uid for uid, _ in redaction.rows["removed tag"]),
        encode_json_array(turn.uid for turn in tagged_turns),
    )
    for uid, turn_uid, *values in store.fetch_rows(sql, parameters):
        matching_tags = filter(pattern.has_match, iterate_strings([*map(json.loads, values)]))
        erased_tags.insert_tag_tombstones(store, turn_uid, matching_tags, encode_timestamp(now)[0])
        tag_lists = [[tag for tag in json.loads(value) or () if not pattern.has_match(tag)] for value in values]
        encoded_tag_lists = [json.dumps(tags, ensure_ascii=False) for tags in tag_lists]
        store.execute_sql("update edits set value = ?, before = ? where uid = ?", (*encoded_tag_lists, uid))
    provenance.purge_tags(store, pattern.has_match)


def _rename_speaker(store: Store, conversation_id: int, name: str, new_name: str) -> None:
    parameters = (new_name, conversation_id, name)
    store.execute_sql("update or replace speakers set name = ? where conversation_id = ? and name = ?", parameters)
    sql = f"""update turns set speaker = ? where conversation_id = ? and speaker = ?
        returning id, address >> {TURN_INDEX_BITS}"""
    renamed_rows = store.fetch_rows(sql, parameters)
    memory_writes.retract_memories(
        store, memory_writes.list_citing_serials(store, [turn_id for turn_id, _ in renamed_rows])
    )
    work_queue.record_session_changes(store, {session_id for _, session_id in renamed_rows})


def _rename_input(store: Store, input_id: int, source: str) -> None:
    if store.execute_sql("update or ignore inputs set source = ? where id = ?", (source, input_id)):
        return
    sql = "select id from inputs where source = ? and format = (select format from inputs where id = ?)"
    if duplicate_id := store.fetch_value(sql, (source, input_id)):
        for table in ("turns", "conversations"):
            store.execute_sql(f"update {table} set input_id = ? where input_id = ?", (duplicate_id, input_id))
        store.execute_sql("delete from inputs where id = ?", (input_id,))


def _redact_settings(store: Store, pattern: LiteralPattern) -> None:
    """Reset matching settings, in their log too. The changes keep their uids, so a merge does not add them again."""
    for table in ("settings", "setting_changes"):
        for key, value in store.fetch_rows(f"select key, value from {table}"):
            if not has_json_match(pattern, value):
                continue
            # Redact `me` instead of resetting it, so that it still matches the user's renamed turns.
            redacted_names = list(dict.fromkeys(map(pattern.redact_text, json.loads(value)))) if key == "me" else None
            row = (json.dumps(redacted_names, ensure_ascii=False), key, value)
            store.execute_sql(f"update {table} set value = ? where key = ? and value = ?", row)
    store.execute_sql("delete from settings where value = 'null'")


def _retract_matching_memories(store: Store, pattern: LiteralPattern) -> None:
    """Retract the memories that match `pattern` although no source does: a model may have copied its context."""
    serials = [
        serial
        for serial, text, data in store.stream_rows("select serial, text, data from memories")
        if pattern.has_match("\0".join([text, *iterate_strings(json.loads(data))]))
    ]
    memory_writes.retract_memories(store, serials)
