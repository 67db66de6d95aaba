"""Format 1, as release 0.1.0 wrote it."""

from sqlite_utils import Database

from memcli.store.schema import APPLICATION_ID

# `at` is a Unix timestamp, with the speaker's `utc_offset` in seconds. A `uid` is a portable id.
_PRIMARY_TABLES = """
create table settings (key text primary key, value text not null) without rowid;
create table counters (name text primary key, value integer not null) without rowid;
create table operations (
    id integer primary key autoincrement, kind text not null, command text not null, at integer not null,
    summary text not null default '', undoable integer not null default 1, undone integer not null default 0
);
create table paths (path text primary key, options text not null, operation_id integer);
create table inputs (id integer primary key, source text not null, format text not null, unique (source, format));

create table conversations (
    id integer primary key autoincrement, uid integer not null unique, key text not null,
    keyed integer not null, title text, project text, input_id integer not null
);
create index conversations_input on conversations (input_id);
create index conversations_title on conversations (title collate nocase) where title is not null;
create table speakers (conversation_id integer not null, name text not null, primary key (conversation_id, name))
    without rowid;
create index speakers_name on speakers (name);
create table sittings (
    id integer primary key autoincrement, conversation_id integer not null,
    places integer not null default 0, terms integer not null default 0, last_at integer not null
);
create index sittings_conversation on sittings (conversation_id);

-- The small columns come first, so that reading them never touches a long text's overflow pages.
create table turns (
    id integer primary key autoincrement, address integer not null unique, conversation_id integer not null,
    at integer not null, utc_offset integer not null, time_guessed integer not null, speaker text not null,
    terms integer not null, size integer not null, private integer not null, forgotten integer not null,
    pinned integer not null, reference integer not null, input_id integer not null, operation_id integer not null,
    uid text not null unique, ref text, details text, text text not null
);
create index turns_conversation on turns (conversation_id);
create index turns_at on turns (at);
create index turns_operation on turns (operation_id);
create index turns_private on turns (address) where private;
create index turns_forgotten on turns (address) where forgotten;
create index turns_pinned on turns (address) where pinned;
create table tags (turn_id integer not null, tag text not null collate nocase, primary key (turn_id, tag))
    without rowid;
create index tags_tag on tags (tag);

-- One row for each wording that an import has seen. Digests only, so that they can outlive an erased turn.
create table fingerprints (
    id integer primary key, conversation integer not null, turn text not null, words integer not null,
    stamp integer not null, length integer not null, ref integer, moment integer not null,
    operation_id integer not null
);
create index fingerprints_conversation on fingerprints (conversation);
create index fingerprints_operation on fingerprints (operation_id);
create index fingerprints_words on fingerprints (words);
-- Which path or pipe, as a digest, a conversation came from. A key that we made up holds no words, so it is kept.
create table origins (
    id integer primary key, source integer not null, conversation integer not null, made_up_key text,
    unique (conversation, source)
);
create index origins_source on origins (source) where made_up_key is not null;
create table tombstones (
    uid text primary key, at integer not null, confirmed integer not null, operation_id integer
) without rowid;

-- `at` is in microseconds in these two logs. The latest edit of a field wins.
create table edits (
    uid text primary key, target text not null, field text not null, value text not null, before text not null,
    at integer not null, operation_id integer not null
);
create index edits_target on edits (target, field, at);
create index edits_operation on edits (operation_id);
create table uses (
    uid text primary key, target text not null, reason text not null, reply text, at integer not null,
    operation_id integer
);
create index uses_target on uses (target);
"""

_DERIVED_TABLES = """
create virtual table keywords using fts5 (terms, tokenize = ascii, columnsize = 0);
create virtual table keyword_instances using fts5vocab (keywords, instance);
create virtual table memory_keywords using fts5 (terms, tokenize = ascii);
create table encoders (
    id integer primary key autoincrement, name text not null unique, dimensions integer, active integer not null
);
create table unembedded (
    encoder_id integer not null, address integer not null, next_passage integer not null default 0,
    primary key (encoder_id, address)
) without rowid;

-- Never deleted from, so that a memory that is rebuilt gets its old id and no other memory does.
create table ids (serial integer primary key, uid text not null unique, id text not null unique, anchor integer);
create table memories (
    serial integer primary key, id text not null unique, kind text not null, maker text not null, unit text not null,
    at integer not null, utc_offset integer not null, private integer not null, forgotten integer not null,
    pinned integer not null, status text, importance real, lookup text, starts integer, ends integer,
    digest integer not null, uid text not null, feeds text not null, data text not null, text text not null,
    unedited text
);
create index memories_unit on memories (maker, unit);
create index memories_at on memories (kind, at);
create index memories_lookup on memories (kind, lookup) where lookup is not null;
create index memories_ends on memories (kind, ends) where ends is not null;
create index memories_pinned on memories (kind) where pinned;
create table sources (
    serial integer not null, turn_id integer not null, place integer not null, primary key (serial, turn_id)
) without rowid;
create index sources_turn on sources (turn_id);
create table strengths (
    id text primary key, importance real not null, strength real not null, used_at integer not null
) without rowid;

-- `due` is null, or the tick at which the unit last became due. `method` is null until it has been done.
create table work (pass text not null, unit text not null, due integer, method text, primary key (pass, unit))
    without rowid;
create index work_due on work (pass, due) where due is not null;
create table changes (
    id integer primary key, operation_id integer not null, kind text not null, key text not null,
    before text, after integer
);
create index changes_operation on changes (operation_id);
"""


def apply_migration(db: Database) -> None:
    db.executescript(_PRIMARY_TABLES + _DERIVED_TABLES)
    db.execute(f"pragma application_id = {APPLICATION_ID}")
    db.execute("pragma user_version = 1")
