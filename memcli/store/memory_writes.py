"""Writes of derived memories: a pass's output is upserted, and the user's edits are applied on top of it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from memcli.store import keywords, memories, work_queue
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.rows import TURN_INDEX_BITS, MemoryRow, decode_timestamp, encode_timestamp
from memcli.store.visibility import Visibility
from memcli.text.digests import compute_hex_digest, compute_int_digest
from memcli.text.words import extract_terms

_COLUMNS = ("kind", "producer", "unit", "status", "importance", "lookup", "starts", "ends", "text")

# A pass's output for one memory, before any edit, as JSON data. The undo log stores these images.
MemoryImage = dict[str, Any]


@dataclass(frozen=True)
class MemoryKind:
    """A kind of derived memory. `id_prefix` is a unique letter; `searchable` puts its text in the keyword index."""

    name: str
    id_prefix: str
    searchable: bool = False


@dataclass(frozen=True, kw_only=True)
class NewMemory:
    """A memory that a pass outputs.

    Its id derives from `kind`, its first source and `slot`, or from `kind` and `slot` alone if `anchored` is False.
    `time` defaults to that of the first source. `data` is JSON, and supplies the record's remaining fields.
    `lookup`, `starts` and `ends` are indexed query keys. `dependents` lists the (pass, unit) pairs to enqueue when
    the memory is added, changed or removed; a unit of None means the memory's own id. `by_model` marks a
    language model's output, which `list_model_outputs` returns until a source turn is edited or removed.
    """

    kind: str
    text: str
    sources: Sequence[int]
    slot: str = ""
    anchored: bool = True
    time: datetime | None = None
    data: dict[str, Any] = field(default_factory=dict)
    status: str | None = None
    importance: float | None = None
    lookup: str | None = None
    starts: int | None = None
    ends: int | None = None
    dependents: Sequence[tuple[str, str | None]] = ()
    by_model: bool = False


def replace_unit_memories(
    store: Store, producer: str, unit: str, new_memories: Iterable[NewMemory], operation_id: int | None
) -> Counter[tuple[str, str]]:
    """Replace the memories of `unit` with `new_memories`. Return counts by (kind, `added`, `changed` or `removed`)."""
    obsolete_kinds = dict(
        store.fetch_rows("select serial, kind from memories where producer = ? and unit = ?", (producer, unit))
    )
    counts: Counter[tuple[str, str]] = Counter()
    for memory in new_memories:
        sql = "select uid, at, utc_offset from turns where id = ?"
        anchor_uid, at, utc_offset = store.fetch_rows(sql, (memory.sources[0],))[0]
        serial = _get_or_create_serial(store, memory, anchor_uid)
        obsolete_kinds.pop(serial, None)
        image: MemoryImage = {column: getattr(memory, column, None) for column in _COLUMNS} | {
            "producer": producer,
            "unit": unit,
            "time": (memory.time or decode_timestamp(at, utc_offset)).isoformat(),
            "data": memory.data,
            "sources": list(dict.fromkeys(map(int, memory.sources))),
            "dependents": memory.dependents,
        }
        image["digest"] = compute_int_digest(json.dumps(image, sort_keys=True))
        if memory.by_model:  # The digest excludes this marker, so that it does not invalidate dependents.
            image["data"] = memory.data | {"model": _hash_source_times(store, memory.sources)}
        if memory.kind == "segment":
            image["text"] = ""  # A segment's text is read from its turns, to avoid storing it twice.
        if (digest := store.fetch_value("select digest from memories where serial = ?", (serial,))) != image["digest"]:
            write_memory(store, serial, image, operation_id)
            counts[memory.kind, "added" if digest is None else "changed"] += 1
        elif memory.by_model:
            _set_model_marker(store, serial, image["data"]["model"])
    for serial, kind in obsolete_kinds.items():
        write_memory(store, serial, None, operation_id)
        counts[kind, "removed"] += 1
    return counts


def _set_model_marker(store: Store, serial: int, marker: int) -> None:
    if (image := load_image(store, serial)) and image["data"].get("model") != marker:
        write_memory(store, serial, image | {"data": image["data"] | {"model": marker}}, enqueue_dependents=False)


def list_model_outputs(store: Store, visibility: Visibility, producer: str, unit: str, kind: str) -> list[MemoryRow]:
    """Return a unit's memories that were saved with `by_model`, without the user's edits, in id order.

    Those with a source turn whose time has changed are omitted. Editing a turn's text deletes them through
    `retract_memories`.
    """
    sql = """select serial, id from memories indexed by memories_unit
        where producer = ? and unit = ? and kind = ? and data ->> 'model' is not null order by serial"""
    outputs = []
    for serial, memory_id in store.fetch_rows(sql, (producer, unit, kind)):
        image, row = (
            load_image(store, serial),
            memories.get_memories_by_id(store, visibility, [memory_id]).get(memory_id),
        )
        if image and row and image["data"].pop("model", None) == _hash_source_times(store, row.sources):
            outputs.append(replace(row, text=image["text"], data=image["data"]))
    return outputs


def _hash_source_times(store: Store, turn_ids: Iterable[int]) -> int:
    return compute_int_digest(
        *store.fetch_column(
            f"select at from turns where id in {PARAMETER_LIST} order by id", (encode_json_array(turn_ids),)
        )
    )


def amend_memory(store: Store, memory_id: str, data: dict[str, Any], operation_id: int | None) -> str | None:
    """Merge `data` into another pass's memory until that pass changes it. Return its kind, or None if unchanged."""
    serial = store.fetch_value("select serial from memories where id = ?", (memory_id,))
    image = load_image(store, serial)
    if image is None or image["data"] | data == image["data"]:
        return None
    write_memory(store, serial, image | {"data": image["data"] | data}, operation_id, enqueue_dependents=False)
    return str(image["kind"])


def list_memory_kinds(store: Store) -> list[str]:
    """Return the name of every kind of derived memory."""
    return store.fetch_column("select name from memory_kinds")


def register_memory_kinds(store: Store, producer: str, kinds: Iterable[MemoryKind]) -> None:
    """Store the declarations of a pass's memory kinds. Raises `StoreError` if an id prefix is already in use."""
    sql = """insert into memory_kinds values (?, ?, ?, ?)
        on conflict (name) do update set producer = excluded.producer, searchable = excluded.searchable"""
    store.execute_many(sql, [(kind.name, producer, kind.id_prefix, kind.searchable) for kind in kinds])


def _is_searchable(store: Store, kind: str) -> bool:
    return bool(store.fetch_value("select searchable from memory_kinds where name = ?", (kind,)))


def compute_memory_uid(kind: str, first_source_uid: str, slot: str) -> str:
    """Return the uid of a `NewMemory`. `first_source_uid` is empty if the memory is not anchored."""
    return compute_hex_digest(kind, first_source_uid, slot)


def _get_or_create_serial(store: Store, memory: NewMemory, anchor_uid: str) -> int:
    uid = compute_memory_uid(memory.kind, anchor_uid if memory.anchored else "", memory.slot)
    if serial := store.fetch_value("select serial from ids where uid = ?", (uid,)):
        return int(serial)
    prefix = store.fetch_rows("select id_prefix from memory_kinds where name = ?", (memory.kind,))[0][0]
    memory_id = f"{prefix}{store.increment_counter(memory.kind)}"
    return store.insert_row("ids", uid=uid, id=memory_id, anchor=int(memory.sources[0]))


def load_image(store: Store, serial: int) -> MemoryImage | None:
    """Return the image of the memory with `serial`, without the user's edits, or None if it does not exist."""
    columns = (*_COLUMNS, "digest", "at", "utc_offset", "data", "dependents", "unedited")
    for values in store.fetch_rows(f"select {', '.join(columns)} from memories where serial = ?", (serial,)):
        image = dict(zip(columns, values, strict=True))
        if unedited_fields := image.pop("unedited"):
            return dict(json.loads(unedited_fields))
        time = decode_timestamp(image.pop("at"), image.pop("utc_offset")).isoformat()
        sources = store.fetch_column("select turn_id from sources where serial = ? order by position", (serial,))
        return (
            image | {"time": time, "sources": sources} | {key: json.loads(image[key]) for key in ("data", "dependents")}
        )
    return None


def write_memory(
    store: Store,
    serial: int,
    image: MemoryImage | None,
    operation_id: int | None = None,
    *,
    enqueue_dependents: bool = True,
) -> None:
    """Write the memory with `serial`, or delete it if `image` is None. With `operation_id`, log the change for undo."""
    uid, memory_id = store.fetch_rows("select uid, id from ids where serial = ?", (serial,))[0]
    old_image = load_image(store, serial)
    if operation_id is not None:
        change = {"kind": "memory", "key": serial, "before": old_image and json.dumps(old_image, ensure_ascii=False)}
        store.insert_row("changes", operation_id=operation_id, after=image and image["digest"], **change)
    if old_image:
        store.execute_sql("delete from memories where serial = ?", (serial,))
        store.execute_sql("delete from sources where serial = ?", (serial,))
        store.increment_counter(f"{old_image['kind']} count", -1)
        if _is_searchable(store, old_image["kind"]):
            keywords.index_memory(store, serial, ())
    if image:
        _insert_memory(store, serial, memory_id, uid, image)
    if enqueue_dependents:
        dependents = [pair for version in (old_image, image) if version for pair in version["dependents"]]
        work_queue.enqueue_units(
            store, {(pass_name, memory_id if unit is None else unit) for pass_name, unit in dependents}
        )


def _insert_memory(store: Store, serial: int, memory_id: str, uid: str, image: MemoryImage) -> None:
    # `overrules` maps a field to the timestamp of a turn that supersedes earlier edits, as when it reschedules a plan.
    override_times = image["data"].get("overrules", {})
    rows = store.fetch_rows("select field, value, at from edits where target = ? order by at, uid", (uid,))
    applicable_edits = [(name, value_json) for name, value_json, at in rows if at >= override_times.get(name, 0)]
    edits = {
        name: value
        for name, value_json in dict(applicable_edits).items()
        if (value := json.loads(value_json)) is not None
    }
    edited_image = image | {name: value for name, value in edits.items() if name in (*_COLUMNS, "time")}
    data = image["data"] | {name: value for name, value in edits.items() if name not in image}
    sql = f"select max(private), min(forgotten) from turns where id in {PARAMETER_LIST}"
    private, forgotten = store.fetch_rows(sql, (encode_json_array(image["sources"]),))[0]
    at, utc_offset = encode_timestamp(datetime.fromisoformat(edited_image["time"]))
    store.insert_row(
        "memories", serial=serial, id=memory_id, uid=uid, at=at, utc_offset=utc_offset, digest=image["digest"],
        private=bool(data.pop("private", False) or private), forgotten=bool(data.pop("forgotten", False) or forgotten),
        pinned=data.pop("pinned", False), data=_encode_compact_json(data),
        dependents=_encode_compact_json(image["dependents"]), unedited=_encode_compact_json(image) if edits else None,
        **{name: edited_image[name] for name in _COLUMNS},
    )  # fmt: skip
    source_rows = [(serial, turn_id, position) for position, turn_id in enumerate(image["sources"])]
    store.execute_many("insert into sources values (?, ?, ?)", source_rows)
    store.increment_counter(f"{image['kind']} count")
    index_memory(store, serial, image["kind"], edited_image["text"], data)


def index_memory(store: Store, serial: int, kind: str, text: str, data: dict[str, Any]) -> None:
    """Add the memory's title and `text` to the keyword index if its `kind` is searchable."""
    if _is_searchable(store, kind):
        keywords.index_memory(store, serial, extract_terms(f"{data.get('title', '')} {text}"))


def _encode_compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def refresh_memories(store: Store, serials: Iterable[int]) -> None:
    """Reapply the user's edits and the source turns' flags to the memories with `serials`."""
    for serial in serials:
        if image := load_image(store, serial):
            _record_corrections(store, [serial])  # Also before the write, which may remove the memory's last edit.
            write_memory(store, serial, image)
            _record_corrections(store, [serial])


def _record_corrections(store: Store, serials: Iterable[int]) -> None:
    """Invalidate the batches in progress that may have read the user's edits of the memories with `serials`."""
    sql = f"""select address >> {TURN_INDEX_BITS} from memories cross join sources using (serial)
        cross join turns on turns.id = turn_id where serial in {PARAMETER_LIST} and unedited is not null"""
    work_queue.record_changes(
        store, work_queue.InputType.CORRECTION, store.fetch_column(sql, (encode_json_array(serials),))
    )


def list_citing_serials(store: Store, turn_ids: Iterable[int]) -> list[int]:
    """Return the serials of the memories that cite any of `turn_ids`."""
    return store.fetch_column(
        f"select distinct serial from sources where turn_id in {PARAMETER_LIST}", (encode_json_array(turn_ids),)
    )


def enqueue_producer_units(store: Store, serials: Iterable[int]) -> None:
    """Enqueue the units that produced the memories with `serials`."""
    work_queue.enqueue_units(
        store,
        store.fetch_rows(
            f"select distinct producer, unit from memories where serial in {PARAMETER_LIST}",
            (encode_json_array(serials),),
        ),
    )


def retract_memories(store: Store, serials: Sequence[int]) -> None:
    """Delete the memories with `serials`, and enqueue their units so that the passes rebuild the valid ones."""
    enqueue_producer_units(store, serials)
    _record_corrections(store, serials)
    # Also enqueue the dependent units of each memory's inputs: the memory may be the only record of that dependency.
    sql = f"""select distinct retracted.producer, coalesce(dependent.value ->> 1, upstream.id)
        from memories as retracted cross join sources as cited on cited.serial = retracted.serial
        cross join sources as shared on shared.turn_id = cited.turn_id
        cross join memories as upstream on upstream.serial = shared.serial
        cross join json_each(upstream.dependents) as dependent
        where retracted.serial in {PARAMETER_LIST} and dependent.value ->> 0 = retracted.producer"""
    work_queue.enqueue_units(store, store.fetch_rows(sql, (encode_json_array(serials),)))
    for serial in serials:
        write_memory(store, serial, None)


def revert_change(store: Store, key: str, before: MemoryImage | None, after: int | None) -> None:
    """Restore the image `before`, unless the memory's digest is no longer `after` or a source turn was deleted."""
    serial = int(key)
    if store.fetch_value("select digest from memories where serial = ?", (serial,)) != after:
        return
    sources = before["sources"] if before else []
    if store.fetch_value(
        f"select count(*) from turns where id in {PARAMETER_LIST}", (encode_json_array(sources),)
    ) == len(sources):
        write_memory(store, serial, before, enqueue_dependents=not before or before["digest"] != after)
