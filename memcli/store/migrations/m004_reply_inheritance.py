"""A reply inherits the private and forgotten flags of the message that it answers and of the memories that it cites."""

import json
import re

from sqlite_utils import Database

_REPLY_SOURCES = """select reply.id as reply_id, (
        select max(id) from turns where conversation_id = reply.conversation_id and id < reply.id
        and speaker != 'assistant') as source_id
    from turns as reply where speaker = 'assistant'
    union select reply.id, source.id from uses join turns as reply on reply.uid = uses.reply
    join turns as source on source.uid = target"""


def apply_migration(db: Database) -> None:
    db.execute("create index uses_reply on uses (reply) where reply is not null")
    # 0.1.0 logged no use for the citation in a chat's opening question.
    replies_sql = """select uid, at, text from turns where speaker = 'assistant' and text like '%[%'
        and operation_id in (select id from operations where kind = 'chat')"""
    for reply_uid, timestamp, text in db.execute(replies_sql).fetchall():
        db.execute(
            """insert into uses select ?1 || '-' || uid, uid, 'cited', ?1, ?2, null from (
                select uid from turns where id in (select substr(value, 2) from json_each(?3) where value like 't%')
                union select uid from ids where id in (select value from json_each(?3))) as cited
            where not exists (select 1 from uses where reply = ?1 and target = cited.uid)""",
            [reply_uid, timestamp * 1_000_000, json.dumps(re.findall(r"\[([a-z]\d+)\]", text))],
        )
    db.execute(
        """insert or ignore into uses select uses.uid || ':' || turns.uid, turns.uid, 'quoted', reply, uses.at, null
        from uses join ids on ids.uid = target join sources using (serial) join turns on turns.id = turn_id
        where reason = 'cited' and reply is not null"""
    )
    for flag in ("private", "forgotten"):
        db.execute(f"alter table turns add column inherited_{flag} integer not null default 0")
        source_sql = _REPLY_SOURCES + (" where reason = 'cited'" if flag == "forgotten" else "")
        update_sql = f"""update turns set {flag} = 1, inherited_{flag} = 1 where not {flag} and id in (
            select reply_id from ({source_sql}) join turns as flagged on flagged.id = source_id where flagged.{flag})"""
        while db.execute(update_sql).rowcount:
            pass
    # Memories that cite an affected reply are hidden from models immediately, and are recomputed by the next run.
    citing_sql = "select serial from sources join turns on turns.id = turn_id where inherited_private"
    db.execute(f"update memories set private = 1 where serial in ({citing_sql})")
    db.execute(
        """update work set due = (select value from counters where name = 'tick') where pass in
        ('segment', 'claims', 'mentions', 'cues') and unit in
        (select cast(address >> 10 as text) from turns where inherited_private or inherited_forgotten)"""
    )
