"""Pure functions that reconcile two journals' copies of one turn. Swapping the copies gives the same result."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memcli.store.provenance import LEGACY_IMPORT, Provenance
from memcli.store.resolution import Edit, merge_tags


def join_provenance(local: Provenance, remote: Provenance, undone_imports: Collection[str]) -> Provenance:
    """Return the provenance of both copies. Each `original` must have a value for every field except `private`.

    A copy whose imports are all undone contributes only their privacy.
    """
    imports = {
        uid: local.imports.get(uid, False) or remote.imports.get(uid, False) for uid in local.imports | remote.imports
    }
    active_versions = [
        version for version in (local, remote) if any(uid not in undone_imports for uid in version.imports)
    ] or [local, remote]
    longest_version = max(active_versions, key=lambda version: len(version.original["text"]))
    is_extended = len({version.original["text"] for version in active_versions}) > 1 and all(
        longest_version.original["text"].startswith(version.original["text"]) for version in active_versions
    )
    newest_version = longest_version if is_extended else max(active_versions, key=_rank_text)
    original = {
        "text": newest_version.original["text"],
        "details": newest_version.original["details"],
        "time": max(active_versions, key=_rank_time).original["time"],
        "tags": merge_tags(*(version.original["tags"] for version in active_versions)),
    }
    flags = {
        name: any(version.original[name] for version in active_versions)
        for name in ("forgotten", "pinned", "reference")
    }
    return Provenance(imports, original | flags)


def _rank_text(version: Provenance) -> tuple[Any, ...]:
    """Prefer the text of the latest import."""
    return (
        max(version.imports),
        len(version.original["text"]),
        version.original["text"],
        repr(version.original["details"]),
    )


def _rank_time(version: Provenance) -> tuple[Any, ...]:
    """Prefer a known time, that of the latest import first. Among guesses, prefer the earliest."""
    time, is_guessed = version.original["time"]["time"], version.original["time"]["guessed"]
    return not is_guessed, "" if is_guessed else max(version.imports), -datetime.fromisoformat(time).timestamp(), time


def infer_legacy_provenance(values: dict[str, Any], logged_edits: Sequence[Edit]) -> Provenance:
    """Return the provenance of a turn in a 0.1.0 export, from its current `values` and its edits, oldest first."""
    original = values | {edit.field: edit.before for edit in reversed(logged_edits)}
    return Provenance({LEGACY_IMPORT: original.pop("private")}, original)


def upgrade_legacy_edit(edit: Edit, earlier_edits: Sequence[Edit]) -> Edit:
    """Return a 0.1.0 `edit` with `seen` set. In that release it overrode the `earlier_edits` of its field."""
    if edit.field not in ("private", "tags"):
        return edit
    field_edits = [earlier_edit for earlier_edit in earlier_edits if earlier_edit.field == edit.field]
    was_private = edit.field == "private" and (field_edits or [edit])[0].before
    return replace(
        edit, observed_uids=[earlier_edit.uid for earlier_edit in field_edits] + [LEGACY_IMPORT] * bool(was_private)
    )
