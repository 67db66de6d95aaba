"""Privacy labels that outlive the turns that they apply to, and labels for the text that 0.1.0 left public."""

from sqlite_utils import Database

from memcli.text.legacy_privacy import find_private_scope


def apply_migration(db: Database) -> None:
    db.execute(
        """create table privacy_labels (
        scope text not null, uid text not null, private integer not null, cause text not null, at integer not null,
        primary key (scope, uid)) without rowid"""
    )
    turn_ids = [(turn_id,) for turn_id in _list_exposed_turns(db)]
    db.conn.executemany("update turns set private = 1 where id = ?", turn_ids)
    citing_sql = "select serial from sources where turn_id = ?"
    db.conn.executemany(f"update memories set private = 1 where serial in ({citing_sql})", turn_ids)
    db.conn.executemany(
        """update work set due = (select value from counters where name = 'tick')
        where pass in ('segment', 'claims', 'mentions', 'cues')
        and unit = (select cast(address >> 10 as text) from turns where id = ?)""",
        turn_ids,
    )


def _list_exposed_turns(db: Database) -> list[int]:
    """Return the ids of the public turns that must be private. A turn whose label the user edited keeps that label."""
    sql = """select turns.id, conversation_id, text, source, format from turns join inputs on inputs.id = input_id
        where not private and uid not in (select target from edits where field = 'private')"""
    scopes = [
        (turn_id, conversation_id, find_private_scope(text, source, format_name))
        for turn_id, conversation_id, text, source, format_name in db.execute(sql)
    ]
    private_conversation_ids = {conversation_id for _, conversation_id, scope in scopes if scope == "conversation"}
    return [
        turn_id for turn_id, conversation_id, scope in scopes if scope or conversation_id in private_conversation_ids
    ]
