"""The imports that stored each turn, its values before any edit, and the records of undone imports."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array

# The import uid of a turn that release 0.1.0 stored or exported. It is never undone.
LEGACY_IMPORT = ""


@dataclass(frozen=True)
class Provenance:
    """`imports` maps the uid of each operation that stored a turn, in any journal, to whether it made it private.

    `original` holds the value before any edit, for each field that has been edited.
    """

    imports: dict[str, bool]
    original: dict[str, Any]


def build_withdrawn_condition(table: str) -> str:
    """Return an SQL condition on the `turns` alias `table`: every import that stored the turn is undone."""
    return f"""({table}.imports is not null and not exists (
        select 1 from json_each({table}.imports) where key not in (select uid from undone_imports)))"""


def get_provenance(store: Store, turn_uid: str) -> Provenance:
    """Return the provenance of a stored turn."""
    sql = "select imports, original, private and not inherited_private from turns where uid = ?"
    imports, original_json, is_private = store.fetch_rows(sql, (turn_uid,))[0]
    original = json.loads(original_json or "{}")
    legacy_imports = {LEGACY_IMPORT: bool(original.get("private", is_private))}
    return Provenance(json.loads(imports) if imports else legacy_imports, original)


def save_provenance(store: Store, turn_uid: str, provenance: Provenance) -> None:
    """Store `provenance`. The caller must then refresh the affected fields with `edits.refresh_fields`."""
    values = (encode_imports(provenance.imports), json.dumps(provenance.original, ensure_ascii=False), turn_uid)
    store.execute_sql("update turns set imports = ?, original = ? where uid = ?", values)


def encode_imports(imports: dict[str, bool]) -> str:
    """Return the value of the column `turns.imports`."""
    return json.dumps(imports, sort_keys=True, separators=(",", ":"))


def change_provenance(store: Store, turn_uid: str, before: Provenance, after: Provenance, operation_id: int) -> None:
    """Store `after`, and log the change for `restore_provenance`."""
    save_provenance(store, turn_uid, after)
    images = {"before": before, "after": after}
    values = {name: json.dumps(asdict(image), ensure_ascii=False) for name, image in images.items()}
    store.insert_row("merge_changes", operation_id=operation_id, kind="turn", key=turn_uid, **values)


def restore_provenance(store: Store, operation_id: int) -> list[tuple[str, str]]:
    """Revert an operation's logged changes, but no later ones, and return each (turn uid, field) to refresh."""
    sql = "select key, before, after from merge_changes where operation_id = ? and kind = 'turn' order by id desc"
    fields = []
    for turn_uid, *images in store.fetch_rows(sql, (operation_id,)):
        old_provenance, new_provenance = (Provenance(**json.loads(image)) for image in images)
        current_provenance = get_provenance(store, turn_uid)
        imports = {
            uid: old_provenance.imports[uid]
            if old_provenance.imports.get(uid) != new_provenance.imports.get(uid)
            else is_private
            for uid, is_private in current_provenance.imports.items()
            if uid in old_provenance.imports or uid not in new_provenance.imports
        }
        original = dict(current_provenance.original)
        for field in old_provenance.original.keys() & original.keys():
            if original[field] == new_provenance.original[field]:
                original[field] = old_provenance.original[field]
            elif field == "tags":
                added_tags = set(new_provenance.original[field]) - set(old_provenance.original[field])
                original[field] = [tag for tag in original[field] if tag not in added_tags]
        save_provenance(store, turn_uid, Provenance(imports, original))
        fields += [(turn_uid, field) for field in ("private", "forgotten", *old_provenance.original)]
    return fields


def purge_tags(store: Store, is_erased: Callable[[str], bool]) -> None:
    """Remove the tags for which `is_erased` is True from the turns' original values and from the undo log."""

    def filter_tags(original: dict[str, Any]) -> dict[str, Any]:
        return original | {"tags": [tag for tag in original["tags"] if not is_erased(tag)]}

    for uid in store.fetch_column("select uid from turns where original -> 'tags' is not null"):
        turn_provenance = get_provenance(store, uid)
        save_provenance(store, uid, replace(turn_provenance, original=filter_tags(turn_provenance.original)))
    for column in ("before", "after"):
        sql = f"select id, {column} from merge_changes where {column} -> '$.original.tags' is not null"
        for row_id, image_json in store.fetch_rows(sql):
            image = json.loads(image_json)
            image_json = json.dumps(image | {"original": filter_tags(image["original"])}, ensure_ascii=False)
            store.execute_sql(f"update merge_changes set {column} = ? where id = ?", (image_json, row_id))


def get_import_uid(store: Store, operation_id: int) -> str:
    """Return the uid of the operation with `operation_id`. Operation uids sort by time."""
    return str(store.fetch_value("select uid from operations where id = ?", (operation_id,)) or LEGACY_IMPORT)


def list_undone_imports(store: Store) -> list[str]:
    """Return the uids of the imports that were undone, in this journal or in a merged one."""
    return store.fetch_column("select uid from undone_imports order by uid")


def insert_undone_import(store: Store, import_uid: str, operation_id: int | None) -> bool:
    """Record an undone import, and return False if it is a duplicate. `operation_id` is the merge that added it."""
    sql = "insert or ignore into undone_imports values (?, ?)"
    return import_uid != LEGACY_IMPORT and bool(store.execute_sql(sql, (import_uid, operation_id)))


def list_imported_turns(store: Store, import_uids: Iterable[str]) -> list[str]:
    """Return the uids of the turns that one of `import_uids` stored. This scans all turns."""
    sql = f"select uid from turns where exists (select 1 from json_each(imports) where key in {PARAMETER_LIST})"
    uids = list(import_uids)
    return store.fetch_column(sql, (encode_json_array(uids),)) if uids else []


def is_withdrawn(store: Store, turn_uid: str) -> bool:
    """Return whether the turn is stored, although every import that stored it is undone."""
    return bool(store.fetch_value(f"select {build_withdrawn_condition('turns')} from turns where uid = ?", (turn_uid,)))


def delete_orphan_fingerprints(store: Store, operation_id: int) -> list[str]:
    """Delete the fingerprints that a merge added without their turns, and return the uids of those turns.

    They would make a later import of the turns' source skip them.
    """
    sql = """delete from fingerprints where operation_id = ? and turn not in (select uid from turns)
        and turn not in (select uid from tombstones) returning turn, conversation"""
    rows = store.fetch_rows(sql, (operation_id,))
    sql = f"""delete from origins where conversation in {PARAMETER_LIST}
        and not exists (select 1 from fingerprints where conversation = origins.conversation)"""
    store.execute_sql(sql, (encode_json_array({conversation for _, conversation in rows}),))
    return [turn_uid for turn_uid, _ in rows]
