"""Service functions that list facts and build profiles."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from memcli.arguments import parse_date_argument, resolve_filter
from memcli.errors import UsageError
from memcli.passes.service_context import ServiceContext
from memcli.records import Day, Fact, Filter, Profile
from memcli.store import facts, settings, turns
from memcli.store.rows import MemoryRow

_SECTIONS = ("Situation", "People", "Health", "Likes", "Goals", "Personality", "Mood", "Lately")
_SECTION_LIMITS = {"Personality": 5, "Mood": 1, "Lately": 5}
_DEFAULT_SECTION_LIMIT = 12


def list_facts(
    services: ServiceContext,
    about: str | None = None,
    *,
    all: bool = False,
    as_of: datetime | str | None = None,
    filters: Filter | None = None,
) -> list[Fact]:
    """Implement `Journal.facts`."""
    if all and as_of:
        raise UsageError("--all and --as-of are mutually exclusive. Pass only one of them.")
    subjects = None if about is None else _resolve_subjects(services, about)
    rows = facts.list_facts_about(
        services.store, subjects, resolve_filter(services, filters), only_current=not (all or as_of)
    )
    if not all:
        rows = [row for row in rows if row.data["relation"] != "seems"]
    if as_of:
        rows = _filter_valid_on_day(rows, _parse_last_day(services, as_of))
    return [_to_fact(row) for row in rows]


def build_profile(services: ServiceContext, name: str | None = None, *, filters: Filter | None = None) -> Profile:
    """Implement `Journal.profile`."""
    from memcli.retention.decay import find_decayed_ids

    subjects = _resolve_subjects(services, name or "user")
    if not subjects and not name:
        default_subject = next(
            (subject for subject in facts.list_subjects(services.store, services.visibility) if subject != "assistant"),
            "",
        )
        subjects = _resolve_subjects(services, default_subject)
    rows = [
        row
        for row in facts.list_facts_about(services.store, subjects, resolve_filter(services, filters))
        if row.data["section"]
    ]
    name = min(subjects, key=len, default=name or "user")
    current_rows = [row for row in rows if row.status == "current"]
    decayed_ids = find_decayed_ids(services.store, (row.id for row in current_rows), services.get_current_time())
    sections = {
        title: _build_section(title, name, [row for row in current_rows if row.id not in decayed_ids])
        for title in _SECTIONS
    }
    return Profile(
        name, {title: section for title, section in sections.items() if section}, _group_by_day(services, rows)
    )


def _resolve_subjects(services: ServiceContext, about: str) -> list[str]:
    """Return the subjects that match the name `about`: the person, their relatives, and pairs that include them."""
    user_names = {"me", "user", *map(str.casefold, settings.get_user_names(services.store))}
    names = (
        user_names - {"me"} if (name := about.strip().casefold()) in user_names else {re.sub(r"^my ", "user's ", name)}
    )
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)"
    return [
        subject
        for subject in facts.list_subjects(services.store, services.visibility)
        if name and re.search(pattern, subject.casefold())
    ]


def _parse_last_day(services: ServiceContext, as_of: datetime | str) -> str:
    if isinstance(as_of, datetime):
        return as_of.date().isoformat()
    return (parse_date_argument(services, as_of).end - timedelta(seconds=1)).date().isoformat()


def _group_by_day(services: ServiceContext, rows: list[MemoryRow]) -> list[Day]:
    rows = [row for row in rows if "joins" not in row.data]
    source_turns = turns.get_turns_by_id(
        services.store, services.visibility, {turn_id for row in rows for turn_id in row.sources}
    )
    facts_by_day: dict[date, list[Fact]] = {}
    for row in rows:
        for day in {source_turns[turn_id].time.date() for turn_id in row.sources}:
            facts_by_day.setdefault(day, []).append(_to_fact(row))
    return [Day(day, day_facts) for day, day_facts in sorted(facts_by_day.items())]


def _build_section(title: str, name: str, rows: list[MemoryRow]) -> list[Fact]:
    """Return the top facts of the section `title`. All facts about relatives and pets of `name` belong to People."""
    rows = [row for row in rows if title == (row.data["section"] if row.data["subject"] == name else "People")]

    def get_sort_key(row: MemoryRow) -> tuple[Any, ...]:
        if title in ("Lately", "Mood"):
            return row.pinned, row.data["valid_from"] or ""
        repetition_bonus = min(len(row.sources), 5) / 20
        return row.pinned, row.data["subject"] == name, (row.importance or 0) + repetition_bonus, row.time

    rows.sort(key=get_sort_key, reverse=True)
    return [_to_fact(row) for row in rows[: _SECTION_LIMITS.get(title, _DEFAULT_SECTION_LIMIT)]]


def _filter_valid_on_day(rows: list[MemoryRow], day: str) -> list[MemoryRow]:
    """Return the `rows` that are valid on `day`. A merged list replaces its items once all of them are valid."""
    valid_rows = [row for row in rows if (row.data["valid_from"] or "9") <= day < (row.data["valid_to"] or "9")]
    incomplete_list_uids = {row.uid for row in rows if "joins" in row.data} - {row.uid for row in valid_rows}
    return [
        row
        for row in valid_rows
        if row.status != "merged" or any(uid in incomplete_list_uids for _, uid in row.data["links"])
    ]


def _to_fact(row: MemoryRow) -> Fact:
    record = row.to_record()
    assert isinstance(record, Fact)
    return record
