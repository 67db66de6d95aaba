"""Conversations, their speakers, and the inputs that they came from."""

from collections.abc import Iterable, Iterator
from typing import Any

from memcli.records import Conversation
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector, build_turn_condition
from memcli.store.rows import compute_conversation_uid, decode_timestamp
from memcli.store.visibility import Visibility


def get_or_create_input(store: Store, source: str, format: str) -> int:
    existing_id = store.fetch_value("select id from inputs where source = ? and format = ?", (source, format))
    return int(existing_id or store.insert_row("inputs", source=source, format=format))


def get_or_create_conversation(
    store: Store,
    key: str,
    input_id: int,
    *,
    keyed: bool = True,
    title: str | None = None,
    project: str | None = None,
    uid: int | None = None,
) -> int:
    """Return the id of a conversation, creating it if needed. `keyed` is False for a generated `key`.

    `uid` defaults to the digest of `key`. The two differ if the original key was erased.
    """
    uid = compute_conversation_uid(key) if uid is None else uid
    conversation_id = store.fetch_value("select id from conversations where uid = ?", (uid,))
    if conversation_id is None:
        values = {"key": key, "keyed": keyed, "title": title, "project": project, "input_id": input_id}
        return store.insert_row("conversations", uid=uid, **values)
    for column, value in (("title", title), ("project", project)):
        if value:  # An empty string marks an erased value, which is never overwritten.
            sql = f"update conversations set {column} = ? where id = ? and {column} is not ''"
            store.execute_sql(sql, (value, conversation_id))
    return int(conversation_id)


def get_conversation_key(store: Store, uid: int) -> str | None:
    """Return the key of the conversation with `uid`, or None if it has no turns."""
    key: str | None = store.fetch_value("select key from conversations where uid = ?", (uid,))
    return key


def list_conversation_sources(store: Store, uid: int) -> list[str]:
    """Return the sources (paths or stdin) of the conversation with `uid` and of its turns."""
    input_ids_sql = """select input_id from conversations where uid = ?1
        union select input_id from turns where conversation_id = (select id from conversations where uid = ?1)"""
    return store.fetch_column(f"select source from inputs where id in ({input_ids_sql})", (uid,))


def move_turns(store: Store, uid: int, old_source: str, new_input_id: int, turn_uids: Iterable[str] | None) -> None:
    """Reassign a conversation's turns from `old_source` to `new_input_id`: those in `turn_uids`, or all if None."""
    old_input_ids = store.fetch_column("select id from inputs where source = ?", (old_source,))
    conversation_id = store.fetch_value("select id from conversations where uid = ?", (uid,))
    sql = f"update turns set input_id = ? where conversation_id = ? and input_id in {PARAMETER_LIST}"
    parameters = [new_input_id, conversation_id, encode_json_array(old_input_ids)]
    if turn_uids is not None:
        sql, parameters = f"{sql} and uid in {PARAMETER_LIST}", [*parameters, encode_json_array(turn_uids)]
    store.execute_sql(sql, parameters)
    sql = f"""update conversations set input_id = ? where id = ? and input_id in {PARAMETER_LIST} and not exists (
        select 1 from turns where conversation_id = conversations.id and input_id = conversations.input_id)"""
    store.execute_sql(sql, parameters[:3])
    delete_orphan_rows(store, [], [*old_input_ids, new_input_id])


def list_turn_sources(store: Store, turn_uids: Iterable[str]) -> list[str]:
    """Return the distinct sources of the turns with `turn_uids`."""
    sql = f"select source from inputs where id in (select input_id from turns where uid in {PARAMETER_LIST})"
    return store.fetch_column(sql, (encode_json_array(turn_uids),))


def list_note_sources(store: Store) -> list[tuple[int, str]]:
    """Return the (conversation uid, source) of each note whose conversation key is generated."""
    sql = """select uid, source from conversations join inputs on inputs.id = input_id
        where not keyed and format in ('prose', 'notes')"""
    return store.fetch_rows(sql)


def has_private_turns(store: Store) -> bool:
    """Return whether any turn is private."""
    return bool(store.fetch_value("select 1 from turns indexed by turns_private where private limit 1"))


def stream_private_notes(store: Store, visibility: Visibility) -> Iterator[tuple[str, str]]:
    """Yield the uid and text of each private note that `visibility` admits."""
    condition, parameters = visibility.build_turn_condition()
    sql = f"""select uid, text from turns indexed by turns_private where private and {condition}
        and input_id in (select id from inputs where format in ('prose', 'notes', 'note'))"""
    return ((uid, text) for uid, text in store.stream_rows(sql, parameters))


def get_speakers(store: Store, conversation_ids: Iterable[int]) -> dict[int, list[str]]:
    speakers_by_conversation: dict[int, list[str]] = {}
    sql = f"select conversation_id, name from speakers where conversation_id in {PARAMETER_LIST}"
    for conversation_id, name in store.fetch_rows(sql, (encode_json_array(conversation_ids),)):
        speakers_by_conversation.setdefault(conversation_id, []).append(name)
    return speakers_by_conversation


def get_export_fields(store: Store, conversation_id: int) -> dict[str, Any]:
    """Return the fields of a conversation that an export includes."""
    sql = "select key, keyed, format, title, project from conversations as c join inputs on inputs.id = input_id"
    key, has_key, format, title, project = store.fetch_rows(f"{sql} where c.id = ?", (conversation_id,))[0]
    return {"conversation": key, "keyed": bool(has_key), "format": format, "title": title, "project": project}


def list_latest_conversations(store: Store, selector: Selector, limit: int | None) -> list[Conversation]:
    """Return the last `limit` conversations with a turn that `selector` matches, ordered by their last such turn."""
    condition, parameters = build_turn_condition(selector)
    conversation_ids: dict[int, None] = {}
    sql = f"select conversation_id from turns where {condition} order by at desc"
    for (conversation_id,) in store.stream_rows(sql, parameters):
        conversation_ids[conversation_id] = None
        if len(conversation_ids) == limit:
            break
    return [_load_conversation(store, conversation_id, selector) for conversation_id in reversed(conversation_ids)]


def _load_conversation(store: Store, conversation_id: int, selector: Selector) -> Conversation:
    key, title, project, source, format = store.fetch_rows(
        """select key, title, project, source, format from conversations join inputs on inputs.id = input_id
        where conversations.id = ?""",
        (conversation_id,),
    )[0]
    condition, parameters = build_turn_condition(Selector(selector.visibility))
    from_clause = f"from turns where conversation_id = ? and {condition}"
    parameters = [conversation_id, *parameters]
    turn_count, *start = store.fetch_rows(f"select count(*), min(at), utc_offset {from_clause}", parameters)[0]
    end = store.fetch_rows(f"select max(at), utc_offset {from_clause}", parameters)[0]
    speaker_names = store.fetch_column(f"select speaker {from_clause} group by speaker order by min(id)", parameters)
    opening_text = store.fetch_value(f"select substr(text, 1, 200) {from_clause} order by id limit 1", parameters)
    return Conversation(
        conversation=key, title=title or None, source=source, format=format, project=project or None,
        speakers=tuple(speaker_names), turns=turn_count, start=decode_timestamp(*start),
        end=decode_timestamp(*end), opening=opening_text,
    )  # fmt: skip


def delete_orphan_rows(store: Store, conversation_ids: Iterable[int], input_ids: Iterable[int]) -> None:
    """Delete the speakers, sessions, conversations and inputs among these ids that have no remaining turn."""
    encoded_ids = encode_json_array(set(conversation_ids))
    no_turns_condition = (
        "not exists (select 1 from turns where conversation_id = speakers.conversation_id and speaker = name)"
    )
    store.execute_sql(
        f"delete from speakers where conversation_id in {PARAMETER_LIST} and {no_turns_condition}", (encoded_ids,)
    )
    empty_conversations_sql = (
        "(select value from json_each(?) where not exists (select 1 from turns where conversation_id = value))"
    )
    store.execute_sql(f"delete from sessions where conversation_id in {empty_conversations_sql}", (encoded_ids,))
    sql = f"delete from conversations where id in {empty_conversations_sql} returning input_id"
    candidate_input_ids = {*input_ids, *store.fetch_column(sql, (encoded_ids,))}
    sql = """delete from inputs where id = ?1 and not exists (
        select 1 from conversations where input_id = ?1 union all select 1 from turns where input_id = ?1)"""
    for candidate_id in candidate_input_ids:
        store.execute_sql(sql, (candidate_id,))
