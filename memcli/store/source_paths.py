"""The paths that `add --again` reads, and the options saved for a path.

Both are keyed by a digest of the path, so the readable path can be redacted without losing either.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

from memcli.store import labels
from memcli.store.connection import Store
from memcli.store.rows import compute_conversation_uid
from memcli.text.digests import compute_int_digest

REDACTED_COMPONENT = "[erased]"


@dataclass(frozen=True)
class PathOptions:
    """The options that apply to every file under a path. `private` is False after `--public`, None if never set."""

    private: bool | None = None
    reference: bool = False
    tags: tuple[str, ...] = ()
    sequence: int = 0
    """Orders the assignments of `private` across paths."""


class RegisteredPath(NamedTuple):
    """A path that `add --again` reads, with its parser options. `path` may have redacted components."""

    digest: int
    path: str
    options: dict[str, Any]


def compute_path_digest(path: str | PurePath) -> int:
    """Return the digest that identifies `path` in every table."""
    return compute_int_digest("source", path)


def load_path_options(store: Store) -> dict[int, PathOptions]:
    """Return all saved options by path digest."""
    rows = store.fetch_rows("select digest, private, reference, tags, sequence from path_options")
    return {
        digest: PathOptions(None if private is None else bool(private), bool(reference), tuple(json.loads(tags)), index)
        for digest, private, reference, tags, index in rows
    }


def save_path_options(store: Store, digest: int, options: PathOptions) -> None:
    """Replace the options of the path with this `digest`."""
    row = (digest, options.private, options.sequence, options.reference, json.dumps(options.tags))
    store.execute_sql("insert or replace into path_options values (?, ?, ?, ?, ?)", row)


def register_path(store: Store, path: str, options: dict[str, Any]) -> bool:
    """Register `path` for `add --again`, or replace its parser `options`. Return whether it is newly registered."""
    digest, options_json = compute_path_digest(path), json.dumps(options)
    if store.execute_sql("insert or ignore into paths values (?, ?, ?, null)", (digest, path, options_json)):
        return True
    store.execute_sql("update paths set options = ?1 where digest = ?2 and options != ?1", (options_json, digest))
    return False


def assign_operation(store: Store, paths: Iterable[str], operation_id: int) -> None:
    """Record the import that registered `paths`. Undoing it unregisters them and keeps their `PathOptions`."""
    rows = [(operation_id, compute_path_digest(path)) for path in paths]
    store.execute_many("update paths set operation_id = ? where digest = ?", rows)


def list_registered_paths(store: Store) -> list[RegisteredPath]:
    """Return the registered paths in order of registration."""
    rows = store.fetch_rows("select digest, path, options from paths order by rowid")
    return [RegisteredPath(digest, path, json.loads(options)) for digest, path, options in rows]


def redact_paths(store: Store, contains_match: Callable[[str], bool]) -> list[str]:
    """Remove matching path components, tags and conversation keys, and return the paths that were redacted.

    Each path stays registered and keeps its privacy. One that loses a tag becomes private.
    """
    redacted_paths = []
    for registered_path in list_registered_paths(store):
        anchor, *components = PurePath(registered_path.path).parts
        redacted_path = PurePath(anchor, *(REDACTED_COMPONENT if contains_match(name) else name for name in components))
        if contains_match(str(redacted_path).replace(REDACTED_COMPONENT, "\0")):
            redacted_path = PurePath(anchor, *[REDACTED_COMPONENT] * len(components))  # The match spans a separator.
        _redact_path(store, registered_path, str(redacted_path), contains_match)
        if str(redacted_path) != registered_path.path:
            redacted_paths.append(str(redacted_path))
    for digest, options in load_path_options(store).items():
        _redact_tags(store, digest, options, contains_match)
    return redacted_paths


def redact_file_paths(store: Store, sources: Iterable[str]) -> list[str]:
    """Remove the file name, tags and conversation key of each registered path in `sources`, and return those paths."""
    digests, redacted_paths = set(map(compute_path_digest, sources)), []
    for registered_path in list_registered_paths(store):
        if registered_path.digest in digests:
            redacted_paths.append(str(PurePath(registered_path.path).with_name(REDACTED_COMPONENT)))
            _redact_path(store, registered_path, redacted_paths[-1], bool)
    for digest, options in load_path_options(store).items():
        if digest in digests:
            _redact_tags(store, digest, options, bool)
    return redacted_paths


def _redact_path(
    store: Store, registered_path: RegisteredPath, path: str, contains_match: Callable[[str], bool]
) -> None:
    options = registered_path.options
    if (key := options["conversation"]) and contains_match(key):
        options = options | {"conversation": None, "conversation_uid": compute_conversation_uid(key)}
    store.execute_sql(
        "update paths set path = ?, options = ? where digest = ?", (path, json.dumps(options), registered_path.digest)
    )


def _redact_tags(store: Store, digest: int, options: PathOptions, contains_match: Callable[[str], bool]) -> None:
    # Without its tag, a new file would pass `--not-tag`. Making the path private keeps that filter fail-closed.
    if (tags := tuple(tag for tag in options.tags if not contains_match(tag))) != options.tags:
        save_path_options(store, digest, replace(options, tags=tags, private=True))


def record_cleared_label(store: Store, scope: str, uid: int, operation_id: int) -> None:
    """Record that `add --public` cleared the label of a `path` or a `conversation`, for `restore_cleared_labels`."""
    store.execute_sql("insert into cleared_labels values (?, ?, ?)", (operation_id, scope, uid))


def restore_cleared_labels(store: Store, operation_id: int, now: datetime) -> None:
    """Make private again each path and conversation that the import `operation_id` made public."""
    sql = "delete from cleared_labels where operation_id = ? returning scope, uid"
    for scope, uid in store.fetch_rows(sql, (operation_id,)):
        if scope == "path":
            store.execute_sql("update path_options set private = 1 where digest = ?", (uid,))
        else:
            labels.set_conversation_label(store, uid, private=True, cause="option", now=now)
