"""The version of each file that an import last read, for each conversation in that file."""

from typing import NamedTuple

from memcli.store.connection import Store
from memcli.store.source_paths import compute_path_digest


class FileVersion(NamedTuple):
    """A digest of the conversation's fingerprints, and the file's modification time."""

    content: int
    modified_ns: int | None


def get_version(store: Store, path: str, conversation_uid: int) -> FileVersion | None:
    """Return the version in which `conversation_uid` was last read from `path`, or None."""
    sql = "select content, modified_ns from source_files where conversation = ? and source = ?"
    return next(
        (FileVersion(*row) for row in store.fetch_rows(sql, (conversation_uid, compute_path_digest(path)))), None
    )


def save_version(store: Store, path: str, conversation_uid: int, version: FileVersion) -> None:
    """Record that `conversation_uid` was read from this `version` of `path`."""
    if get_version(store, path, conversation_uid) != version:
        row = (compute_path_digest(path), conversation_uid, *version)
        store.execute_sql("insert or replace into source_files values (?, ?, ?, ?)", row)


def is_replaced(store: Store, path: str, conversation_uid: int, modified_ns: int) -> bool:
    """Return whether the version `modified_ns` of `path` was read and did not contain `conversation_uid`."""
    sql = "select conversation from source_files where source = ? and modified_ns = ?"
    conversation_uids = store.fetch_column(sql, (compute_path_digest(path), modified_ns))
    return bool(conversation_uids) and conversation_uid not in conversation_uids


def load_modification_times(store: Store) -> set[int]:
    """Return the modification times of all files read. Renaming a file preserves its modification time."""
    return set(store.fetch_column("select distinct modified_ns from source_files where modified_ns is not null"))


def has_modification_time(store: Store, conversation_uid: int, modified_ns: int | None) -> bool:
    """Return whether `conversation_uid` was read from a file with this modification time."""
    sql = "select 1 from source_files where conversation = ? and modified_ns = ?"
    return bool(store.fetch_value(sql, (conversation_uid, modified_ns)))


def list_conversations(store: Store, path: str, content_digest: int) -> list[int]:
    """Return the conversations with a generated key that were last read from `path` with `content_digest`."""
    sql = """select conversation from source_files where source = ? and content = ? and exists (
        select 1 from origins where origins.conversation = source_files.conversation and generated_key is not null)
        order by modified_ns desc"""
    return store.fetch_column(sql, (compute_path_digest(path), content_digest))


def has_version(store: Store, conversation_uid: int) -> bool:
    """Return whether any file version is recorded for `conversation_uid`."""
    return bool(store.fetch_value("select 1 from source_files where conversation = ? limit 1", (conversation_uid,)))
