"""Pure functions that resolve a field's value from its edits. Journals with the same edits get the same value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memcli.text.tags import normalize_tag


@dataclass(frozen=True)
class Edit:
    """One change to one field. `at` is in microseconds. On a derived memory, a `value` of None removes the override.

    `observed_uids` lists the uids that the edit overrides or depends on. An edit with `reverts` is an undo record: it
    deactivates the edit with that uid, and its own `value` is only history.
    """

    uid: str
    target: str
    field: str
    value: Any
    before: Any
    at: int
    observed_uids: Sequence[str] = ()
    reverts: str | None = None


def filter_active_edits(edits: Sequence[Edit]) -> list[Edit]:
    """Return the edits that are neither undo records nor undone."""
    undone_uids = {edit.reverts for edit in edits}
    return [edit for edit in edits if edit.reverts is None and edit.uid not in undone_uids]


def list_overridden_uids(active_edits: Iterable[Edit]) -> set[str]:
    """Return the `observed_uids` of the edits that clear a flag."""
    return {uid for edit in active_edits if not edit.value for uid in edit.observed_uids}


def list_private_causes(imports: Mapping[str, bool], active_edits: Sequence[Edit]) -> list[str]:
    """Return the uids of the private imports and edits that no `--public` edit has overridden."""
    causes = [uid for uid, is_private in imports.items() if is_private]
    causes += [edit.uid for edit in active_edits if edit.value]
    cleared_uids = list_overridden_uids(active_edits)
    return [uid for uid in causes if uid not in cleared_uids]


def merge_tags(*tag_lists: Iterable[str]) -> list[str]:
    """Return the sorted union, with one spelling of each tag that does not depend on the order of `tag_lists`."""
    spellings = {normalize_tag(tag): tag for tag in sorted(tag for tags in tag_lists for tag in tags)}
    return sorted(spellings.values())


def resolve_tags(original: Sequence[str], active_edits: Sequence[Edit]) -> list[str]:
    """Return the tags as an observed-remove set: a removal cancels only the additions in its `observed_uids`."""
    additions = [(None, tag) for tag in original] + [
        (edit.uid, tag) for edit in active_edits for tag in _subtract_tags(edit.value, edit.before)
    ]
    removals = {
        (uid, normalize_tag(tag))
        for edit in active_edits
        for tag in _subtract_tags(edit.before, edit.value)
        for uid in (None, *edit.observed_uids)
    }
    return merge_tags(tag for uid, tag in additions if (uid, normalize_tag(tag)) not in removals)


def _subtract_tags(tags: Iterable[str], excluded_tags: Iterable[str]) -> list[str]:
    excluded_keys = set(map(normalize_tag, excluded_tags))
    return [tag for tag in tags if normalize_tag(tag) not in excluded_keys]
