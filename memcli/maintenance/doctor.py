"""Checking the journal, and repairing derived data."""

import os
from collections.abc import Callable
from pathlib import Path

from memcli.errors import MemError, StoreError
from memcli.maintenance.passes import run_pending_passes
from memcli.models.encoder import load_encoder
from memcli.passes.service_context import ServiceContext
from memcli.paths import path_exists
from memcli.records import Finding
from memcli.store import corruption, erasure
from memcli.store.connection import Store
from memcli.store.derived_tables import DERIVED_TABLES
from memcli.store.files import get_backup_directory
from memcli.store.purging import purge_erased_text

Check = Callable[[Store], str | None]
Repair = Callable[[Store], None]


def check_journal(services: ServiceContext, *, repair: bool = False) -> list[Finding]:
    """Implement `Journal.doctor`."""
    services.store.require_file()
    checks: list[tuple[str, Check, Repair]] = [
        ("file", corruption.check_file, corruption.repair_file),
        *((table.name, table.check, table.repair) for table in DERIVED_TABLES),
        ("erasure", _check_erasure, lambda store: purge_erased_text(services.store, services.reporter)),
    ]
    findings: list[Finding] = []
    with services.reporter.progress("check", len(checks)) as advance:
        for name, check, repair_function in checks:
            findings.append(_run_check(services, name, check, repair_function if repair else None))
            # Checks of a corrupt file are unreliable, and completing an erasure would delete its backups.
            if findings[0].problem and not findings[0].repaired:
                break
            advance(1)
    if any(finding.repaired for finding in findings):
        run_pending_passes(services)
    return [*findings, _check_model(services), _check_permissions(services, repair)]


def _run_check(services: ServiceContext, name: str, check: Check, repair: Repair | None) -> Finding:
    problem = _find_problem(services, check)
    if not problem or not repair:
        return Finding(name, problem)
    try:
        repair(services.store)
    except StoreError as error:
        return Finding(name, f"{problem}; the repair failed: {error.__cause__ or error}")
    return Finding(name, problem, repaired=_find_problem(services, check) is None)


def _find_problem(services: ServiceContext, check: Check) -> str | None:
    try:
        return check(services.store)
    except StoreError as error:
        return f"unreadable: {error.__cause__ or error}"


def _check_model(services: ServiceContext) -> Finding:
    try:
        (services.custom_encoder or load_encoder(services.get_encoder_name())).encode(["test"])
    except MemError as error:
        return Finding("model", str(error))
    return Finding("model", None)


def _check_permissions(services: ServiceContext, repair: bool) -> Finding:
    journal_paths = [Path(f"{services.path.resolve()}{suffix}") for suffix in ("", "-wal", "-shm")] + [
        get_backup_directory(services.path)
    ]
    exposed_paths = [
        path for path in journal_paths if os.name == "posix" and path_exists(path) and path.stat().st_mode & 0o077
    ]
    for path in exposed_paths if repair else ():
        path.chmod(path.stat().st_mode & 0o700)
    problem = f"other users have access to {exposed_paths[0].name}" if exposed_paths else None
    return Finding("permissions", problem, repaired=repair and bool(exposed_paths))


def _check_erasure(store: Store) -> str | None:
    return "an erasure was interrupted before its purge" if erasure.has_pending_purge(store) else None
