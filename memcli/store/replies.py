"""The dependencies of a model's reply: the message that it answers, and the memories that it cites.

A reply inherits their `private` and `forgotten` flags. The columns of those names hold the effective values, and
`inherited_private` or `inherited_forgotten` is set while inheritance is the only cause. The table `removed_sources`
stores the flags of the sources that were erased or undone, or that a filtered export omitted.
"""

from collections.abc import Iterable

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.provenance import build_withdrawn_condition

INHERITED_FLAGS = ("private", "forgotten")
# The `reason` of a use that records a source turn of a derived memory that a reply cited.
# Its uid is that of the citation, a colon, and that of the turn.
QUOTED = "quoted"

# Whether the turn `source` is neither erased nor undone in another journal.
_IS_LIVE = f"(source.uid not in (select uid from tombstones) and not {build_withdrawn_condition('source')})"
_IS_CLEARED = """exists (select 1 from edits cross join json_each(seen) as seen_uid
    where target = removed.reply and field = removed.flag and edits.value = 'false' and seen_uid.value = removed.source
    and not exists (select 1 from edits as undo where undo.target = removed.reply and undo.reverts = edits.uid))"""


def list_direct_replies(store: Store, uids: Iterable[str]) -> list[int]:
    """Return the ids of the replies that answer or cite one of the turns or memories in `uids`."""
    sql = f"""select reply.id from turns as message cross join turns as reply indexed by turns_conversation
        on reply.conversation_id = message.conversation_id and reply.id > message.id and reply.id < coalesce((
            select min(id) from turns where conversation_id = message.conversation_id and id > message.id
            and speaker != 'assistant'), 1 << 62)
        where message.uid in {PARAMETER_LIST} and message.speaker != 'assistant'
        union select turns.id from uses cross join turns on turns.uid = reply where target in {PARAMETER_LIST}
        union select turns.id from removed_sources cross join turns on turns.uid = reply
        where source in {PARAMETER_LIST}"""
    return store.fetch_column(sql, [encode_json_array(uids)] * 3)


def list_dependent_replies(store: Store, uids: Iterable[str]) -> list[int]:
    """Return the ids of the replies that depend on `uids`, directly or through other replies."""
    reply_ids: set[int] = set()
    while new_ids := set(list_direct_replies(store, uids)) - reply_ids:
        reply_ids |= new_ids
        uids = store.fetch_column(f"select uid from turns where id in {PARAMETER_LIST}", (encode_json_array(new_ids),))
    return sorted(reply_ids)


def map_flagged_sources(store: Store, reply_id: int, flag: str) -> dict[str, str | None]:
    """Map the uid of each stored turn or memory from which a reply inherits `flag` to its short id, if it has one."""
    message_sql = """select id from turns where conversation_id = reply.conversation_id and id < reply.id
        and speaker != 'assistant' order by id desc limit 1"""
    # A turn that is hidden because another journal erased it does not hide its reply, which that journal still shows.
    flag_condition = "source.private" if flag == "private" else f"source.forgotten and {_IS_LIVE}"
    # One private source makes a cited memory private, but it is forgotten only if all of its sources are.
    visible_citations_sql = f"""select substr(other.uid, 1, instr(other.uid, ':'))
        from uses as other cross join turns on turns.uid = other.target
        where other.reply = (select uid from turns where id = ?1) and other.reason = '{QUOTED}' and not forgotten"""
    quote_condition = (
        "1" if flag == "private" else f"substr(uses.uid, 1, instr(uses.uid, ':')) not in ({visible_citations_sql})"
    )
    sql = f"""select source.uid, 't' || source.id
        from turns as reply cross join turns as source on source.id = ({message_sql})
        where reply.id = ?1 and reply.speaker = 'assistant' and {flag_condition}
        union select source.uid, 't' || source.id from uses cross join turns as source on source.uid = target
        where reply = (select uid from turns where id = ?1) and {flag_condition}
        and (reason != '{QUOTED}' or {quote_condition})
        union select source.uid, 't' || source.id from removed_sources as link
        cross join turns as source on source.uid = link.source
        where link.reply = (select uid from turns where id = ?1) and link.flag = '{flag}' and {flag_condition}
        union select target, (select id from ids where ids.uid = uses.target) from uses
        where reply = (select uid from turns where id = ?1) and target not in (select uid from turns) and 'true' = (
            select value from edits where target = uses.target and field = '{flag}' order by at desc, uid desc limit 1)
        """
    return dict(store.fetch_rows(sql, (reply_id,)))


def list_removed_sources(store: Store, reply_uid: str, flag: str) -> list[str]:
    """Return the uids of the sources that this journal lacks, and from which a reply still inherits `flag`."""
    sql = f"""select removed.source from removed_sources as removed where reply = ? and flag = ?
        and not exists (select 1 from turns as source where source.uid = removed.source and {_IS_LIVE})
        and not exists (select 1 from edits where target = removed.source and field = removed.flag
            and target not in (select uid from turns))
        and not {_IS_CLEARED}"""
    return store.fetch_column(sql, (reply_uid, flag))


def list_flagged_source_uids(store: Store, reply_id: int, flag: str) -> list[str]:
    """Return the uids of all sources, stored or not, from which a reply inherits `flag`."""
    reply_uid = store.fetch_value("select uid from turns where id = ?", (reply_id,))
    return sorted({*map_flagged_sources(store, reply_id, flag), *list_removed_sources(store, reply_uid, flag)})


def inherits_flag(store: Store, reply_id: int, flag: str) -> bool:
    """Return whether any source of a reply has `flag`."""
    return bool(list_flagged_source_uids(store, reply_id, flag))


def link_source(store: Store, reply_uid: str, flag: str, source_uid: str, operation_id: int) -> bool:
    """Record that a merged reply inherits `flag` from `source_uid`. Return False if that is already recorded.

    The source may be missing from this journal, or no longer precede the reply.
    """
    reply_id = store.fetch_value("select id from turns where uid = ?", (reply_uid,))
    if source_uid in map_flagged_sources(store, reply_id, flag):
        return False
    row = (reply_uid, flag, source_uid, operation_id)
    return bool(store.execute_sql("insert or ignore into removed_sources values (?, ?, ?, ?)", row))


def list_linked_replies(store: Store) -> list[int]:
    """Return the ids of the replies that have a row in `removed_sources`."""
    return store.fetch_column("select id from turns where uid in (select reply from removed_sources)")


def preserve_inherited_flags(store: Store, removed_uids: set[str]) -> list[int]:
    """Save the flags that replies inherit from turns that are about to be removed, and return those replies' ids."""
    reply_ids = list_direct_replies(store, removed_uids)
    sql = f"select id, uid from turns where id in {PARAMETER_LIST} and (private or forgotten)"
    rows = [
        (reply_uid, flag, source_uid)
        for reply_id, reply_uid in store.fetch_rows(sql, (encode_json_array(reply_ids),))
        if reply_uid not in removed_uids
        for flag in INHERITED_FLAGS
        for source_uid in map_flagged_sources(store, reply_id, flag).keys() & removed_uids
    ]
    sql = f"""delete from removed_sources
        where source in (select uid from turns as source where uid in {PARAMETER_LIST} and {_IS_LIVE})"""
    store.execute_sql(sql, (encode_json_array(removed_uids),))
    store.execute_sql(
        f"delete from removed_sources where reply in {PARAMETER_LIST}", (encode_json_array(removed_uids),)
    )
    store.execute_many("insert or ignore into removed_sources values (?, ?, ?, null)", rows)
    return reply_ids
