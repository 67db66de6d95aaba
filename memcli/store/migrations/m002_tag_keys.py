"""Index each turn by the normalized keys of its tags, including the tags written in its text."""

import json

from sqlite_utils import Database

from memcli.text.tags import build_tag_keys


def apply_migration(db: Database) -> None:
    db.execute("drop index tags_tag")
    db.execute(
        """create table tag_keys (key text not null, turn_id integer not null, explicit integer not null,
        primary key (key, turn_id)) without rowid"""
    )
    db.execute("create index tag_keys_turn on tag_keys (turn_id)")
    sql = """select id, (select json_group_array(tag) from tags where turn_id = turns.id), text from turns
        where id in (select turn_id from tags) or text glob '*[#@＃]*'"""
    for turn_id, tags, text in db.execute(sql):
        for key, is_explicit in build_tag_keys(json.loads(tags), text).items():
            db.execute("insert into tag_keys values (?, ?, ?)", [key, turn_id, is_explicit])
