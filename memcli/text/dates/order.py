"""The order of day and month in numeric dates such as 03/04/2025."""

import re

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NUMERIC_DATE = re.compile(r"(?<![\w./:-])(\d\d?)(?:([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)|/(\d\d?))(?![\w/]|[.-]\d)")


def disambiguate_dates(text: str, order: str | None) -> str:
    """Replace each numeric date that is valid in both orders with one that names its month.

    `order` is `dmy` or `mdy`. If it is None, a date with a year is read day first, as imports read it, and a date
    without one is left to the parser, which selects the nearer date.
    """

    def replace_date(match: re.Match[str]) -> str:
        first, second, year = int(match[1]), int(match[3] or match[5]), match[4] or ""
        if not (1 <= first <= 12 and 1 <= second <= 12 and (order or year)):
            return match[0]
        day, month = (second, first) if order == "mdy" else (first, second)
        century = "" if len(year) != 2 else "19" if year >= "69" else "20"
        return f"{day} {_MONTHS[month - 1]} {century}{year}".rstrip()

    return _NUMERIC_DATE.sub(replace_date, text)
