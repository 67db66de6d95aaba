"""Key path options by a digest of the path, record which file version was read, and label private conversations."""

import json
from pathlib import PurePath

from sqlite_utils import Database

from memcli.text.digests import compute_int_digest

_TABLES = """
alter table paths rename to format_1_paths;
create table paths (digest integer not null unique, path text not null, options text not null, operation_id integer);
-- `private` is null if it was never given. `sequence` orders the assignments of `private`.
create table path_options (
    digest integer primary key, private integer, sequence integer not null, reference integer not null,
    tags text not null
);
create table source_files (
    source integer not null, conversation integer not null, content integer not null, modified_ns integer,
    primary key (conversation, source)
) without rowid;
create index source_files_source on source_files (source, content);
create table cleared_labels (operation_id integer not null, scope text not null, uid integer not null)
"""


def apply_migration(db: Database) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    private_paths = set()
    for path, options_json, operation_id in db.execute("select * from format_1_paths order by rowid").fetchall():
        options, digest = json.loads(options_json), compute_int_digest("source", path)
        row = [digest, options["private"] or None, options["reference"], json.dumps(options["tags"])]
        db.execute("insert into path_options values (?, ?, 0, ?, ?)", row)
        if options["private"]:
            private_paths.add(PurePath(path))
        parser_options = {
            name: options[name] for name in ("format", "encoding", "date_order", "conversation", "keep_secrets")
        }
        db.execute("insert into paths values (?, ?, ?, ?)", [digest, path, json.dumps(parser_options), operation_id])
    db.execute("drop table format_1_paths")
    _move_turns(db)
    _label_conversations(db, private_paths)


def _move_turns(db: Database) -> None:
    """Format 1 recorded the new path of a renamed note on its conversation, and left the old path on its turns."""
    sql = """select c.id, c.input_id, inputs.source, min(origins.source) from conversations as c
        join inputs on inputs.id = c.input_id join origins on origins.conversation = c.uid
        where not keyed and exists (select 1 from turns where conversation_id = c.id and input_id != c.input_id)
        group by c.id having count(*) = 1"""
    for conversation_id, input_id, path, origin in db.execute(sql).fetchall():
        if origin == compute_int_digest("source", path):
            db.execute("update turns set input_id = ? where conversation_id = ?", [input_id, conversation_id])
    db.execute(
        "delete from inputs where id not in (select input_id from turns union select input_id from conversations)"
    )


def _label_conversations(db: Database, private_paths: set[PurePath]) -> None:
    """Label each conversation whose turns were all made private by an import."""
    sql = """select c.uid, source, format from conversations as c join inputs on inputs.id = c.input_id
        where format not in ('note', 'chat', 'ics') and key != 'notes'
        and not exists (select 1 from turns where conversation_id = c.id and (not private or exists (
            select 1 from edits join operations on operations.id = edits.operation_id
            where target = turns.uid and field = 'private' and kind = 'correction')))"""
    for uid, source, format_name in db.execute(sql).fetchall():
        # Without `--private`, a native record's own flag applies to that turn only.
        if format_name != "native" or private_paths & {PurePath(source), *PurePath(source).parents}:
            db.execute("insert or ignore into privacy_labels values ('conversation', ?, 1, 'option', 0)", [f"{uid:x}"])
