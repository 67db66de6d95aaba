"""Privacy labels, which outlive the turns that they apply to.

A conversation's label makes each turn that is later added to it private. A turn's label makes it private if it is
stored again after its import was undone.
"""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.text.digests import compute_hex_digest

# A shorter text is likely to recur in an unrelated turn, so it gets no label by content.
_MIN_LABELLED_TEXT_LENGTH = 20
_SELECT = "select uid, cause, at, marks, cleared from privacy_labels where scope = 'conversation'"


@dataclass(frozen=True)
class Label:
    """A conversation's label. `marks` has a uid for each time that it was set, and `cleared` the cleared ones."""

    conversation_uid: int
    cause: str
    at: int
    marks: frozenset[str] = frozenset()
    cleared: frozenset[str] = frozenset()

    @property
    def active_marks(self) -> frozenset[str]:
        """The marks that are not cleared. The conversation is private if there is any."""
        return self.marks - self.cleared


def _parse_label(row: Sequence[str]) -> Label:
    uid, cause, at, marks, cleared_marks = row
    return Label(int(uid, 16), cause, int(at), frozenset(json.loads(marks)), frozenset(json.loads(cleared_marks)))


def get_label(store: Store, conversation_uid: int) -> Label:
    """Return the conversation's label, or an empty one."""
    rows = store.fetch_rows(f"{_SELECT} and uid = ?", (f"{conversation_uid:x}",))
    return _parse_label(rows[0]) if rows else Label(conversation_uid, "", 0)


def stream_labels(store: Store) -> Iterator[Label]:
    """Yield every conversation label, including the cleared ones."""
    return map(_parse_label, store.stream_rows(f"{_SELECT} order by uid"))


def _save_label(store: Store, label: Label) -> None:
    row = (f"{label.conversation_uid:x}", bool(label.active_marks), label.cause, label.at)
    encoded_marks = (encode_json_array(sorted(label.marks)), encode_json_array(sorted(label.cleared)))
    store.execute_sql(
        "insert or replace into privacy_labels values ('conversation', ?, ?, ?, ?, ?, ?)", (*row, *encoded_marks)
    )


def is_conversation_private(store: Store, conversation_uid: int) -> bool:
    """Return whether the conversation has a private label."""
    sql = "select private from privacy_labels where scope = 'conversation' and uid = ?"
    return bool(store.fetch_value(sql, (f"{conversation_uid:x}",)))


def set_conversation_label(store: Store, conversation_uid: int, *, private: bool, cause: str, now: datetime) -> None:
    """Set or clear a conversation's label. `cause` is `option` (`add --private` or `--public`) or `file`."""
    label = get_label(store, conversation_uid)
    if private != bool(label.active_marks):
        label = replace(label, cause=cause, at=max(round(now.timestamp() * 1_000_000), label.at + 1))
        marks = label.marks | {os.urandom(10).hex()} if private else label.marks
        _save_label(store, replace(label, marks=marks, cleared=label.marks))


def merge_label(store: Store, other_label: Label, operation_id: int) -> bool:
    """Merge `other_label`, from another journal, into this journal's label, and return whether any mark changed."""
    local_label = get_label(store, other_label.conversation_uid)
    if other_label.marks <= local_label.marks and other_label.cleared <= local_label.cleared:
        return False
    newer_label = max(local_label, other_label, key=lambda label: (label.at, label.cause))
    _save_label(
        store,
        replace(
            newer_label, marks=local_label.marks | other_label.marks, cleared=local_label.cleared | other_label.cleared
        ),
    )
    if cleared_marks := local_label.active_marks & other_label.cleared:
        change = {
            "kind": "label",
            "key": f"{local_label.conversation_uid:x}",
            "before": encode_json_array(cleared_marks),
            "after": "[]",
        }
        store.insert_row("merge_changes", operation_id=operation_id, **change)
    return True


def restore_merged_labels(store: Store, operation_id: int) -> None:
    """Reactivate the marks that the merge `operation_id` cleared. Labels that it set are retained."""
    sql = "select key, before from merge_changes where operation_id = ? and kind = 'label'"
    for key, marks in store.fetch_rows(sql, (operation_id,)):
        label = get_label(store, int(key, 16))
        _save_label(store, replace(label, cleared=label.cleared - set(json.loads(marks))))


def _build_turn_keys(turn_uid: str, texts: Iterable[str]) -> list[str]:
    """Return the keys of a turn's label. Other import options can change its uid, so its text is a key too."""
    return [turn_uid, *(compute_hex_digest("label", text) for text in texts if len(text) >= _MIN_LABELLED_TEXT_LENGTH)]


def insert_turn_labels(store: Store, turn_uid: str, texts: Iterable[str], at: int) -> None:
    """Label a turn that was made private by an edit at `at`, and is about to be removed."""
    sql = "insert or ignore into privacy_labels (scope, uid, private, cause, at) values ('turn', ?, 1, 'edit', ?)"
    store.execute_many(sql, [(key, at) for key in _build_turn_keys(turn_uid, texts)])


def has_turn_labels(store: Store) -> bool:
    """Return whether any turn has a label."""
    return bool(store.fetch_value("select 1 from privacy_labels where scope = 'turn' limit 1"))


def is_turn_private(store: Store, turn_uid: str, text: str) -> bool:
    """Return whether a turn with this uid or text has a label."""
    sql = f"select 1 from privacy_labels where scope = 'turn' and uid in {PARAMETER_LIST}"
    return bool(store.fetch_value(sql, (encode_json_array(_build_turn_keys(turn_uid, [text])),)))


def delete_turn_labels(store: Store, turn_uid: str, texts: Iterable[str]) -> None:
    """Delete the labels of a turn that the user has made public."""
    sql = f"delete from privacy_labels where scope = 'turn' and uid in {PARAMETER_LIST}"
    store.execute_sql(sql, (encode_json_array(_build_turn_keys(turn_uid, texts)),))
