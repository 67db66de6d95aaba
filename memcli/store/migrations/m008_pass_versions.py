"""Pass versions, the backfill queue, the log of changed inputs, and a marker on a language model's output."""

import json
from datetime import date

from sqlite_utils import Database

from memcli.text.diary_lines import parse_diary_lines
from memcli.text.digests import compute_hex_digest, compute_int_digest
from memcli.text.words import extract_terms

_SCHEMA = """
create table pass_versions (name text primary key, version integer not null) without rowid;
create table memory_kinds (
    name text primary key, producer text not null, id_prefix text not null unique, searchable integer not null
) without rowid;
create table input_changes (
    input_type text not null, key integer not null, sequence integer not null, pending_since integer,
    primary key (input_type, key)
) without rowid;
create index input_changes_pending on input_changes (sequence) where pending_since;
alter table work add column pending_since integer;
alter table work add column saved integer;
alter table work add column backfill_priority integer;
create index work_backfill on work (pass, backfill_priority) where backfill_priority is not null;
update work set pending_since = due where due is not null;
insert into input_changes select 'use', address >> 10, max(due), max(due) from work
    join turns on turns.id = substr(unit, 2) + 0 where pass = 'forget' and unit like 't%' and due group by 2;
delete from work where pass = 'forget' and unit not glob '[0-9]*';
delete from changes where kind = 'work' and key glob '?"forget", "[a-z]*';
delete from counters where name = 'disturbances' or name like '% saves'
"""
_PASS_NAMES = "segment topics compress claims merge mentions agenda summarize forget cues reflect"
_MEMORY_KINDS = [
    ("segment", "segment", "s", 0), ("topic", "topics", "h", 1), ("link", "topics", "l", 0),
    ("topic_line", "topics", "j", 0), ("claim", "claims", "c", 0), ("fact", "merge", "f", 1),
    ("mention", "mentions", "m", 0), ("plan", "agenda", "p", 1), ("summary", "summarize", "d", 0),
    ("summary_line", "summarize", "k", 0), ("cue", "cues", "u", 0), ("insight", "reflect", "i", 1),
]  # fmt: skip
# Format 1 records the method by unit only, so every memory of a unit that a model processed counts as its output.
_MODEL_OUTPUTS = """select serial, kind, maker, memories.unit, coalesce(unedited ->> 'text', text),
        coalesce(unedited -> 'data', data), date(at + utc_offset, 'unixepoch')
    from work cross join memories on maker = pass and memories.unit = work.unit
    where method != 'local' and pass != 'reflect' and kind != 'cue'"""
# A term that occurs in more turns than this does not identify a source turn.
_MAX_RARE_TERM_TURNS = 3


def apply_migration(db: Database) -> None:
    for statement in _SCHEMA.split(";"):
        db.execute(statement)
    db.conn.executemany("insert into pass_versions values (?, 1)", [(name,) for name in _PASS_NAMES.split()])
    db.conn.executemany("insert into memory_kinds values (?, ?, ?, ?)", _MEMORY_KINDS)
    for serial, kind, producer, unit, text, data_json, day in db.execute(_MODEL_OUTPUTS).fetchall():
        sql = "select turn_id from sources where serial = ? order by place"
        sources, data = [turn_id for (turn_id,) in db.execute(sql, [serial])], json.loads(data_json)
        if kind in ("summary", "topic"):
            if not data.get("private"):
                _insert_lines(db, (f"{kind}_line", producer, unit), text, data, date.fromisoformat(day))
        elif kind not in ("segment", "mention") or not _find_quoted_turns(db, data.get("title", text), sources):
            _set_data(db, serial, "model", _hash_timestamps(db, sources))
    sql = """select serial from work cross join memories on id = work.unit
        where pass = 'compress' and method != 'local' and data ->> 'compressed' is not null"""
    for (serial,) in db.execute(sql).fetchall():
        _set_data(db, serial, "compressed_by_model", 1)


def _set_data(db: Database, serial: int, key: str, value: int) -> None:
    sql = """update memories set data = json_set(data, '$.' || ?1, ?2),
        unedited = json_set(unedited, '$.data.' || ?1, ?2) where serial = ?3"""
    db.execute(sql, [key, value, serial])


def _hash_timestamps(db: Database, turn_ids: list[int]) -> int:
    sql = "select at from turns where id in (select value from json_each(?)) order by id"
    return compute_int_digest(*(timestamp for (timestamp,) in db.execute(sql, [json.dumps(turn_ids)])))


def _find_quoted_turns(db: Database, text: str, cited_ids: list[int]) -> list[int]:
    """Return the public turns that contain a rare term of `text` which no turn in `cited_ids` contains."""
    sql = "select speaker || ' ' || text from turns where id in (select value from json_each(?))"
    cited_terms = {
        term for (turn_text,) in db.execute(sql, [json.dumps(cited_ids)]) for term in extract_terms(turn_text)
    }
    sql = """select id from turns where not private and address in
        (select rowid from keywords where keywords match ? limit ?)"""
    quoted_ids: set[int] = set()
    for term in set(extract_terms(text)) - cited_terms:
        matches = [turn_id for (turn_id,) in db.execute(sql, [f'"{term}"', _MAX_RARE_TERM_TURNS + 1])]
        quoted_ids.update(matches if len(matches) <= _MAX_RARE_TERM_TURNS else ())
    return sorted(quoted_ids)


def _insert_lines(db: Database, owner: tuple[str, str, str], text: str, data: dict[str, object], day: date) -> None:
    """Store each line of a summary or topic, and a topic's title, as a memory. `owner` is (kind, producer, unit)."""
    lines, weights = parse_diary_lines(text), data.get("worths")
    (last_turn_id,) = db.execute("select max(id) from turns").fetchone()
    common_data = {"last_turn": last_turn_id, "cited": sorted({turn_id for line in lines for turn_id in line.turn_ids})}
    for index, line in enumerate(lines):
        weight = weights[index] if isinstance(weights, list) and index < len(weights) else 2.0
        line_data = common_data | {"index": index, "day": (line.day or day).isoformat(), "worth": weight}
        _insert_line(db, owner, line.text, list(line.turn_ids), line_data)
    if lines and (title := data.get("title")):
        sql = """select turn_id, turns.text from memories join sources using (serial) join turns on turns.id = turn_id
            where maker = ? and unit = ? and kind = 'topic' and not turns.private order by place"""
        title_terms = set(extract_terms(str(title)))
        sources = [
            turn_id for turn_id, turn_text in db.execute(sql, owner[1:]) if title_terms & set(extract_terms(turn_text))
        ]
        _insert_line(db, owner, str(title), sources, {"is_title": True})


def _insert_line(
    db: Database, owner: tuple[str, str, str], text: str, cited_ids: list[int], data: dict[str, object]
) -> None:
    kind, producer, unit = owner
    sources = list(dict.fromkeys([*cited_ids, *_find_quoted_turns(db, text, cited_ids)]))
    sql = """select count(*), max(private), min(forgotten) from turns where id in (select value from json_each(?))"""
    turn_count, private, forgotten = db.execute(sql, [json.dumps(sources)]).fetchone()
    if not cited_ids or turn_count < len(sources):
        return
    anchor_uid, timestamp, utc_offset = db.execute(
        "select uid, at, utc_offset from turns where id = ?", sources[:1]
    ).fetchone()
    uid = compute_hex_digest(kind, anchor_uid, f"{unit} {data.get('index', 'title')}")
    sql = "insert into counters values (?, 1) on conflict do update set value = value + 1 returning value"
    [(ordinal,)], _ = (db.execute(sql, [name]).fetchall() for name in (kind, f"{kind} count"))
    memory_id = next(prefix for name, _, prefix, _ in _MEMORY_KINDS if name == kind) + str(ordinal)
    serial = db.execute("insert into ids (uid, id, anchor) values (?, ?, ?)", [uid, memory_id, sources[0]]).lastrowid
    db.execute(
        """insert into memories (serial, id, uid, kind, maker, unit, at, utc_offset, private, forgotten, data, text,
        pinned, digest, feeds) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, '[]')""",
        [serial, memory_id, uid, kind, producer, unit, timestamp, utc_offset, private, forgotten,
         json.dumps(data | {"model": _hash_timestamps(db, sources)}), text],
    )  # fmt: skip
    rows = [(serial, turn_id, index) for index, turn_id in enumerate(sources)]
    db.conn.executemany("insert into sources values (?, ?, ?)", rows)
