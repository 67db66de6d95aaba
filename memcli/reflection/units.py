"""The units of the `reflect` pass. Each is a kind and an argument, such as `trends:2025-03`, or else a fact's id."""

from datetime import date, timedelta

TREND_WINDOW = timedelta(days=14)


def list_dependent_units(day: date) -> list[str]:
    """Return the units that depend on the turns of `day`. A trend depends on two consecutive windows."""
    last_affected_day = min(day, date.max - 2 * TREND_WINDOW) + 2 * TREND_WINDOW
    trend_units = sorted({f"trends:{affected_day.isoformat()[:7]}" for affected_day in (day, last_affected_day)})
    return [*trend_units, f"themes:{day.year:04}-{(day.month - 1) // 3 * 3 + 1:02}"]


def format_day(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"
