"""Rename tables and columns to the standard terms, and key `strengths` by turn id as other per-turn tables are."""

from sqlite_utils import Database

_STATEMENTS = """
alter table sittings rename to sessions;
alter table sessions rename column places to next_position;
drop index sittings_conversation;
create index sessions_conversation on sessions (conversation_id);
alter table sources rename column place to position;
alter table memories rename column maker to producer;
alter table memories rename column feeds to dependents;
alter table work rename to work_queue;
alter table work_queue rename column due to sequence_number;
drop index work_due;
create index work_pending on work_queue (pass, sequence_number) where sequence_number is not null;
alter table fingerprints rename column words to text_digest;
alter table fingerprints rename column stamp to raw_time_digest;
alter table fingerprints rename column moment to time_digest;
alter table origins rename column made_up_key to generated_key;
alter table strengths rename to old_strengths;
create table strengths (
    turn_id integer primary key, importance real not null, strength real not null, used_at integer not null
);
insert into strengths select substr(id, 2) + 0, importance, strength, used_at from old_strengths;
drop table old_strengths;
update changes set key = substr(key, 2), before = iif(before is null, '[]', json_array(json(before)))
    where kind = 'strength'
"""
# The stored copies of a memory have a key for each column.
_RENAME_KEYS = """json_remove(json_set({0}, '$.producer', {0} ->> 'maker', '$.dependents', {0} -> 'feeds'),
    '$.maker', '$.feeds')"""


def apply_migration(db: Database) -> None:
    for statement in _STATEMENTS.split(";"):
        db.execute(statement)
    db.execute(f"update memories set unedited = {_RENAME_KEYS.format('unedited')} where unedited is not null")
    db.execute(f"update changes set before = {_RENAME_KEYS.format('before')} where kind = 'memory' and before != ''")
