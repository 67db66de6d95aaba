from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memcli.errors import UsageError
from memcli.text.dates import find_dates, parse_period

NEW_YORK = ZoneInfo("America/New_York")
TUESDAY = datetime(2025, 3, 4, 9, 15, tzinfo=UTC)


def parse_single_date(text, now=TUESDAY, prefer="future"):
    [mention] = find_dates(text, now, prefer=prefer, loose=True)
    return mention


def format_day_range(mention):
    return f"{mention.start:%Y-%m-%d} {mention.end - timedelta(seconds=1):%Y-%m-%d}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("8 May, 2023", "2023-05-08 2023-05-08"),
        ("on October 13th 2023", "2023-10-13 2023-10-13"),
        ("25/12/2024", "2024-12-25 2024-12-25"),
        ("3.4.2024", "2024-04-03 2024-04-03"),
        ("last March", "2024-03-01 2024-03-31"),
        ("the first week of June", "2024-06-01 2024-06-07"),
        ("the last Friday of May", "2024-05-31 2024-05-31"),
        ("mid-June", "2024-06-11 2024-06-20"),
        ("the end of March last year", "2024-03-22 2024-03-31"),
        ("two weeks ago", "2025-02-15 2025-02-21"),
        ("last weekend", "2025-03-01 2025-03-02"),
        ("last Tuesday", "2025-02-25 2025-02-25"),
        ("in the past month", "2025-02-04 2025-03-04"),
        ("summer 2022", "2022-06-01 2022-08-31"),
        ("last Christmas", "2024-12-25 2024-12-25"),
        ("between May 3 and June 7, 2023", "2023-05-03 2023-06-07"),
        ("from November to January", "2024-11-01 2025-01-31"),
        ("since 2019", "2019-01-01 2025-03-04"),
        ("the week before 9 June 2023", "2023-06-02 2023-06-08"),
        ("去年3月", "2024-03-01 2024-03-31"),
        ("5月2号", "2024-05-02 2024-05-02"),
        ("二〇二三年十一月五日", "2023-11-05 2023-11-05"),
        ("三天前", "2025-03-01 2025-03-01"),
        ("上周五", "2025-02-28 2025-02-28"),
        ("작년 여름", "2024-06-01 2024-08-31"),
        ("지난 주말에", "2025-03-01 2025-03-02"),
        ("이틀 전에", "2025-03-02 2025-03-02"),
    ],
)
def test_past_expression_resolves_to_day_range(text, expected):
    assert format_day_range(parse_single_date(text, prefer="past")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tmrw 3pm", "03-05 15:00"),
        ("half past four", "03-04 16:30"),
        ("Thursday at quarter to ten", "03-06 09:45"),
        ("tonight at 8", "03-04 20:00"),
        ("Friday night at 1", "03-08 01:00"),
        ("Tuesday", "03-11 00:00"),
        ("Friday the 14th at 10.30", "03-14 10:30"),
        ("Wednesday next week at 9", "03-12 09:00"),
        ("a week on Friday", "03-14 00:00"),
        ("the 3rd of next month", "04-03 00:00"),
        ("the 22nd", "03-22 00:00"),
        ("on 3/14 at noon", "03-14 12:00"),
        ("in 90 minutes", "03-04 10:45"),
        ("下周三下午三点", "03-12 15:00"),
        ("明晚八点半", "03-05 20:30"),
        ("下个月15号", "04-15 00:00"),
        ("다음 주 화요일 오후 3시", "03-11 15:00"),
        ("모레 두 시 반에", "03-06 14:30"),
    ],
)
def test_future_expression_resolves_to_start_time(text, expected):
    assert f"{parse_single_date(text).start:%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("text", "rule", "first_occurrence"),
    [
        ("every Tuesday and Thursday at 7pm", "FREQ=WEEKLY;BYDAY=TU,TH", "03-04"),
        ("every other Monday", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", "03-10"),
        ("on Friday mornings", "FREQ=WEEKLY;BYDAY=FR", "03-07"),
        ("the 1st of every month", "FREQ=MONTHLY;BYMONTHDAY=1", "04-01"),
        ("the last Friday of each month", "FREQ=MONTHLY;BYDAY=-1FR", "03-28"),
        ("每周二晚上七点", "FREQ=WEEKLY;BYDAY=TU", "03-04"),
        ("매주 월수금 7시", "FREQ=WEEKLY;BYDAY=MO,WE,FR", "03-05"),
    ],
)
def test_recurrence_resolves_to_rule_and_first_occurrence(text, rule, first_occurrence):
    mention = parse_single_date(text)
    assert (mention.repeat, f"{mention.start:%m-%d}") == (rule, first_occurrence)
    assert find_dates(text, TUESDAY) == []


@pytest.mark.parametrize(
    "text",
    [
        "I may march on",
        "May I ask April about it?",
        "upgrade to v1.2.3, or 3.11.7",
        "add 3/4 cup of flour and 1/2 an egg",
        "open 24/7",
        "we sat in the sun",
        "the 3rd floor",
        "it took 2000 steps",
        "look at 3 examples",
        "31 February",
        "坐2号线，好一点",
        "2박 3일 동안",
    ],
)
def test_non_date_text_has_no_mentions(text):
    assert find_dates(text, TUESDAY, loose=True) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I went there on Friday", "2025-02-28"),
        ("I'll go there on Friday", "2025-03-07"),
        ("It has been limping since Monday", "2025-03-03"),
        ("We postponed the launch to 14 March", "2025-03-14"),
        ("Just moved in 3 days ago", "2025-03-01"),
        ("We should go in November", "2025-11-01"),
    ],
)
def test_tense_resolves_ambiguous_date(text, expected):
    assert str(parse_single_date(text, prefer="auto").start.date()) == expected


@pytest.mark.parametrize(
    ("today", "text", "expected"),
    [
        ("2025-01-31", "tomorrow", "2025-02-01"),
        ("2025-01-31", "in a month", "2025-02-28"),
        ("2025-04-02", "the 31st", "2025-05-31"),
        ("2025-12-30", "Friday", "2026-01-02"),
        ("2025-12-30", "January 3", "2026-01-03"),
        ("2025-12-30", "下个月5号", "2026-01-05"),
        ("2024-02-28", "tomorrow", "2024-02-29"),
        ("2024-02-29", "in a year", "2025-02-28"),
        ("2025-03-01", "February 29", "2028-02-29"),
    ],
)
def test_dates_resolve_across_month_year_and_leap_day_boundaries(today, text, expected):
    assert str(parse_single_date(text, datetime.fromisoformat(f"{today}T12:00Z")).day) == expected


def test_times_resolve_across_daylight_saving_change():
    reference_time = datetime(2025, 3, 8, 22, tzinfo=NEW_YORK)
    assert parse_single_date("tomorrow at 9am", reference_time).start.isoformat() == "2025-03-09T09:00:00-04:00"
    assert parse_single_date("tomorrow at 2:30am", reference_time).start.isoformat() == "2025-03-09T03:30:00-04:00"
    assert parse_single_date("in 12 hours", reference_time).start.isoformat() == "2025-03-09T11:00:00-04:00"
    day = parse_single_date("tomorrow", reference_time)
    assert day.end.timestamp() - day.start.timestamp() == 23 * 3600


def test_fixed_offset_uses_system_zone_rules_only_if_offsets_match(set_zone):
    set_zone("America/New_York")
    matching_time, other_zone_time = (
        datetime(2025, 3, 8, 12, tzinfo=timezone(timedelta(hours=hours))) for hours in (-5, 9)
    )
    assert parse_single_date("Monday at 9am", matching_time).start.isoformat() == "2025-03-10T09:00:00-04:00"
    assert parse_single_date("Monday at 9am", other_zone_time).start.isoformat() == "2025-03-10T09:00:00+09:00"


def test_time_range_resolves_in_named_zone():
    mention = parse_single_date("Friday 3-5pm PT")
    assert (mention.start.isoformat(), mention.end.hour) == ("2025-03-07T15:00:00-08:00", 17)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2023", "2023-01-01 2023-12-31"),
        ("may", "2024-05-01 2024-05-31"),
        ("2024-02", "2024-02-01 2024-02-29"),
        ("2 weeks ago", "2025-02-18 2025-02-18"),
        ("in 2 weeks", "2025-03-18 2025-03-18"),
    ],
)
def test_period_parser_accepts_bare_expressions(text, expected):
    assert format_day_range(parse_period(text, TUESDAY)) == expected


@pytest.mark.parametrize("text", ["", "soon", "2025-13-01", "yesterday or so-called", "May and July"])
def test_period_parser_rejects_text_that_is_not_one_date(text):
    with pytest.raises(UsageError, match="Cannot read"):
        parse_period(text, TUESDAY)


@given(st.dates(date(1990, 1, 1), date(2090, 1, 1)))
def test_full_date_parses_identically_in_every_language(day):
    year, month, day_of_month = day.year, day.month, day.day
    for text in (
        str(day),
        f"{day_of_month} {day:%B %Y}",
        f"{day:%b} {day_of_month}, {year}",
        f"{year}年{month}月{day_of_month}日",
        f"{year}년 {month}월 {day_of_month}일",
    ):
        assert parse_single_date(text).day == day


DATE_TOKENS = """next last this the of at on in to and between from every other since ago 0 1 3
    12 24 29 31 99 999 2024 9999 31st 3pm 12:30 25:61 May Feb Friday weekend week month
    years half past noon night tomorrow end first - , / EST 下 上 周 月 号 点 半 十 零 每 前 两 다음 주 일
    시 매주 전 말""".split()  # noqa: SIM905


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(DATE_TOKENS), max_size=8),
    st.sampled_from([" ", ""]),
    st.sampled_from(["past", "future", "auto"]),
)
def test_arbitrary_tokens_yield_ordered_disjoint_mentions(tokens, separator, prefer):
    text, previous_end = separator.join(tokens), 0
    for mention in find_dates(text, TUESDAY.astimezone(NEW_YORK), prefer=prefer, loose=True):
        assert mention.start < mention.end
        assert previous_end <= mention.span[0] < mention.span[1] <= len(text)
        previous_end = mention.span[1]
