"""The records that make merged journals converge, and that let undo restore a journal's own values."""

from sqlite_utils import Database

_SCHEMA = [
    "alter table operations add column uid text",
    "alter table turns add column imports text",
    "alter table turns add column original text",
    "alter table edits add column seen text not null default '[]'",
    "alter table edits add column reverts text",
    "alter table edits add column merged integer not null default 0",
    "alter table privacy_labels add column marks text not null default '[]'",
    "alter table privacy_labels add column cleared text not null default '[]'",
    "create table undone_imports (uid text primary key, operation_id integer) without rowid",
    """create table merge_changes (
        id integer primary key, operation_id integer not null, kind text not null, key text not null,
        before text not null, after text not null)""",
    "create index merge_changes_operation on merge_changes (operation_id)",
    """create table removed_sources (
        reply text not null, flag text not null, source text not null, operation_id integer,
        primary key (reply, flag, source)) without rowid""",
    "create index removed_sources_source on removed_sources (source)",
    """create table setting_changes (
        uid text primary key, key text not null, value text not null, at integer not null,
        is_addition integer not null, operation_id integer, merged integer not null, undone_by integer)""",
]

_IS_TURN_EDIT = "target in (select uid from turns)"
_EARLIER_EDITS = "from edits as old where old.target = edits.target and old.field = edits.field and old.at < edits.at"

_DATA_UPDATES = [
    "update privacy_labels set marks = json_array(lower(hex(randomblob(10)))) where private",
    """insert into setting_changes select lower(hex(randomblob(10))), key, value, 0, key = 'me', null, 0, null
    from settings where key in ('me', 'forgetting', 'ranking.learning', 'ranking.adjustment', 'segment.guidelines')""",
    # Format 1 hid a turn that was erased elsewhere by an edit. The tombstone itself now hides it, unless restored.
    """update edits set seen = json_array(target) where field = 'forgotten' and value = 'false'
    and target in (select uid from tombstones)""",
    # A field's original value is the one before its first edit.
    """update turns set original = (
        select json_group_object(field, json(before)) from (
            select field, before, min(at) from edits where target = turns.uid group by field))
    where uid in (select target from edits)""",
    # In format 1 the latest edit won, so each edit supersedes the earlier ones and the import ('').
    f"""update edits set seen = (
        select json_group_array(uid) from (
            select old.uid {_EARLIER_EDITS} union all select '' from turns
            where turns.uid = edits.target and edits.field = 'private' and original ->> 'private'))
    where field in ('private', 'tags')""",
    f"""update edits set seen = (
        select json_group_array(turns.uid) from ids join sources using (serial) join turns on turns.id = turn_id
        where ids.uid = edits.target)
    where not {_IS_TURN_EDIT} and field not in ('private', 'forgotten', 'pinned')""",
    # Format 1 did not distinguish an import's edits from merged ones, and undo deleted both.
    "update edits set merged = 1 where operation_id in (select id from operations where kind = 'import')",
    # An undo logged plain edits, under an operation whose summary names the undone one.
    f"""update edits set reverts = (
        select old.uid {_EARLIER_EDITS}
        and 'o' || old.operation_id = (select summary from operations where id = edits.operation_id) order by at desc)
    where operation_id in (select id from operations where kind = 'undo')""",
]


def apply_migration(db: Database) -> None:
    for statement in (*_SCHEMA, *_DATA_UPDATES):
        db.execute(statement)
