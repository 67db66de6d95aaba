"""The interface of derived data in the store, and its implementation for tables that have rows per turn."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memcli.records import Derived
from memcli.store import work_queue
from memcli.store.connection import PARAMETER_LIST, Store, encode_json_array
from memcli.store.filters import Selector
from memcli.text.phrases import format_count

Rows = Sequence[Sequence[Any]]


class TurnContent(NamedTuple):
    """The fields of a stored turn that indexes read."""

    id: int
    address: int
    text: str
    terms: Sequence[str]
    tags: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class DerivedTable:
    """The operations on one group of derived tables. `store.derived_tables.DERIVED_TABLES` lists the groups.

    `name` is what `doctor` prints, and `table_pattern` matches the group's SQL tables, which may be recreated empty.
    `index_turns` runs after turns are stored or their text changes. `remove_turns` runs, with turn ids, before turns
    are deleted or their text changes. `revert_change` undoes a row of `changes` whose kind is `change_kind`.
    `check` returns a problem or None. `stream_records` yields what `export --kind` prints.
    """

    name: str
    table_pattern: str
    remove_turns: Callable[[Store, Sequence[int]], None]
    check: Callable[[Store], str | None]
    repair: Callable[[Store], None]
    index_turns: Callable[[Store, Sequence[TurnContent]], None] = lambda store, turns: None
    change_kind: str | None = None
    revert_change: Callable[[Store, str, Any, int | None], None] = lambda store, key, before, after: None
    stream_records: Callable[[Store, str, Selector], Iterable[Derived]] = lambda store, kind, selector: ()


@dataclass(frozen=True)
class TurnTable:
    """A table whose rows a pass computes for each turn. It has the column `turn_id`, and `columns`.

    `kind` names its rows in pass reports and in the undo log.
    """

    table: str
    kind: str
    columns: tuple[str, ...]

    def read_rows(self, store: Store, turn_ids: Iterable[int]) -> dict[int, list[list[Any]]]:
        """Return the rows of those of `turn_ids` that have any."""
        rows: dict[int, list[list[Any]]] = {}
        sql = f"""select turn_id, {", ".join(self.columns)} from {self.table}
            where turn_id in {PARAMETER_LIST} order by rowid"""
        for turn_id, *values in store.fetch_rows(sql, (encode_json_array(turn_ids),)):
            rows.setdefault(turn_id, []).append(values)
        return rows

    def write_rows(self, store: Store, rows: Mapping[int, Rows], operation_id: int | None) -> int:
        """Replace each turn's `rows` and return the number of changed turns. With `operation_id`, log them for undo."""
        old_rows = self.read_rows(store, rows)
        changed_ids = [turn_id for turn_id in rows if list(map(list, rows[turn_id])) != old_rows.get(turn_id, [])]
        self.remove_turns(store, changed_ids)
        sql = f"insert into {self.table} (turn_id, {', '.join(self.columns)}) values (?{', ?' * len(self.columns)})"
        store.execute_many(sql, [(turn_id, *values) for turn_id in changed_ids for values in rows[turn_id]])
        if operation_id is not None:
            changes = [
                (operation_id, self.kind, turn_id, json.dumps(old_rows.get(turn_id, []))) for turn_id in changed_ids
            ]
            store.execute_many("insert into changes (operation_id, kind, key, before) values (?, ?, ?, ?)", changes)
        return len(changed_ids)

    def remove_turns(self, store: Store, turn_ids: Sequence[int]) -> None:
        store.execute_sql(f"delete from {self.table} where turn_id in {PARAMETER_LIST}", (encode_json_array(turn_ids),))

    def revert_change(self, store: Store, key: str, before: Rows, after: int | None) -> None:
        if store.fetch_value("select 1 from turns where id = ?", (int(key),)):
            self.write_rows(store, {int(key): before}, None)

    def check_rows(self, store: Store) -> str | None:
        orphan_count = store.fetch_value(
            f"select count(*) from {self.table} where turn_id not in (select id from turns)"
        )
        return f"{format_count(orphan_count, 'row')} of deleted turns" if orphan_count else None

    def repair_rows(self, store: Store) -> None:
        with store.begin_write():
            store.execute_sql(f"delete from {self.table} where turn_id not in (select id from turns)")
            work_queue.record_session_changes(store, store.fetch_column("select id from sessions"))

    def build_declaration(self) -> DerivedTable:
        """Return this table's entry for `DERIVED_TABLES`."""
        return DerivedTable(
            name=self.table,
            table_pattern=self.table,
            remove_turns=self.remove_turns,
            check=self.check_rows,
            repair=self.repair_rows,
            change_kind=self.kind,
            revert_change=self.revert_change,
        )
