"""Service functions for status, settings and manual backups."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from memcli import settings
from memcli.embedding.service import suggest_multilingual_encoder
from memcli.errors import UsageError
from memcli.maintenance.passes import count_pending_work, run_pending_passes
from memcli.passes.service_context import ServiceContext
from memcli.paths import expand_user_path, is_directory, path_exists
from memcli.records import DERIVED_KINDS, Status
from memcli.store import erasure, statistics, tombstones, vectors
from memcli.store import settings as stored_settings
from memcli.text.cleaning import sanitize_text

ACTIVITY_WEEKS = 26


def get_status(services: ServiceContext) -> Status:
    """Implement `Journal.status`."""
    store = services.store
    with store.begin_read():
        first_time, last_time = statistics.get_time_range(store)
        week_boundaries = (
            [last_time - timedelta(weeks=week_offset) for week_offset in range(ACTIVITY_WEEKS, -1, -1)]
            if last_time and last_time.year > 1
            else []
        )
        queue_sizes = [
            vectors.count_queued_turns(store, index) for index in vectors.list_indexes(store) if not index.active
        ]
        pending_counts = {
            "embed": vectors.count_queued_turns(store, vectors.get_active_index(store)),
            "reindex": sum(queue_sizes),
        }
        pending_counts |= {**count_pending_work(services), "erase": int(erasure.has_pending_purge(store))}
        return Status(
            path=str(services.path),
            bytes=statistics.get_database_bytes(store) if store.path else 0,
            turns=store.get_counter("turns"),
            conversations=statistics.count_conversations(store),
            **{flag: statistics.count_flagged_turns(store, flag) for flag in ("private", "forgotten", "pinned")},
            memories={kind: store.get_counter(f"{kind} count") for kind in DERIVED_KINDS},
            first=first_time,
            last=last_time,
            activity=statistics.count_turns_by_interval(store, week_boundaries),
            embedding=services.get_encoder_name(),
            pending={name: count for name, count in pending_counts.items() if count},
            awaiting_erasure=tombstones.list_turns_awaiting_erasure(store),
            learned=services.get_setting("ranking.adjustment"),
            advice=suggest_multilingual_encoder(services),
        )


def list_settings(services: ServiceContext) -> dict[str, Any]:
    """Implement `Journal.config`."""
    return {key: services.get_setting(key) for key in settings.SETTINGS}


def set_setting(services: ServiceContext, key: str, value: str | None) -> Any:
    """Implement `Journal.configure`."""
    settings.get_declaration(key)
    parsed_value = None if value is None or not value.strip() else settings.parse_value(key, sanitize_text(value))
    if key == "me":
        stored_settings.set_user_names(services.store, parsed_value or [], services.get_current_time())
        run_pending_passes(services, embed=False)
    else:
        stored_settings.set_setting(services.store, key, parsed_value, services.get_current_time())
    return services.get_setting(key)


def write_backup(services: ServiceContext, path: str | Path) -> Path:
    """Implement `Journal.backup`."""
    backup_path = expand_user_path(path)
    if not services.store.path:
        raise UsageError(f"Journal {services.path} does not exist. Pass the path of an existing journal to --db.")
    if is_directory(backup_path) or str(path).endswith(("/", "\\")):
        backup_path /= f"{services.path.stem}-{services.get_current_time():%Y-%m-%d-%H%M%S}.db"
    if path_exists(backup_path):
        raise UsageError(f"{backup_path} already exists and was not overwritten. Pass a new file name or a directory.")
    services.store.write_copy(backup_path)
    return backup_path
