import pytest

from memcli import formats
from memcli.errors import FormatError
from memcli.formats.timestamps import parse_timestamp
from tests.formats.samples import collect_notices, make_zip, parse_times, parse_turns


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        ("2024-05-16", "2024-05-16T00:00:00"),
        ("2024-05-16T10:30:15.1234567-04:00", "2024-05-16T10:30:15-04:00"),
        ("2024-05-16 10:30 UTC", "2024-05-16T10:30:00+00:00"),
        ("2024-05-16 10:30:00 +0200", "2024-05-16T10:30:00+02:00"),
        ("20240516T103000Z", "2024-05-16T10:30:00+00:00"),
        ("20240516103000", "2024-05-16T10:30:00"),
        (1715855400.5, "2024-05-16T10:30:00+00:00"),
        ("1715855400000000", "2024-05-16T10:30:00+00:00"),
        ("２０２４年５月１６日 下午３:３０", "2024-05-16T15:30:00"),
        ("10:30 PM, 16/5/2024", "2024-05-16T22:30:00"),
        ("16-May-24 10:30 AM", "2024-05-16T10:30:00"),
        ("Thu May 16 2024 10:30:00 GMT+0200 (Central European Summer Time)", "2024-05-16T10:30:00+02:00"),
        ("Thu, 16 May 2024 10:30:00 PDT", "2024-05-16T10:30:00-07:00"),
    ],
)
def test_supported_timestamp_formats_are_parsed(timestamp, expected):
    assert parse_timestamp(timestamp).isoformat() == expected


@pytest.mark.parametrize(
    "timestamp", [None, True, 0, 12.5, "10:30", "May 16", "May 2024", "2024-02-30", "0001-01-01", 1e400]
)
def test_incomplete_or_invalid_date_is_not_parsed(timestamp):
    assert parse_timestamp(timestamp) is None


def make_chat(*dates):
    return "".join(f"{date}, 10:00 - Ilse: hello\n" for date in dates)


@pytest.mark.parametrize(
    ("dates", "first", "flag"),
    [
        (["03/04/24", "13/04/24"], "2024-04-03", None),
        (["03/04/24", "03/14/24"], "2024-03-04", None),
        (["03/04/24", "04/01/24"], "2024-03-04", "--date-order dmy"),
        (["03/04/24", "03/05/24"], "2024-04-03", "--date-order mdy"),
        (["03.04.24", "04.01.24"], "2024-04-03", "--date-order mdy"),
        (["04/04/24"], "2024-04-04", None),
    ],
)
def test_date_order_is_chosen_per_file_and_a_guess_is_reported(dates, first, flag):
    assert parse_times(make_chat(*dates))[0].startswith(first)
    assert flag in collect_notices(make_chat(*dates)) if flag else not collect_notices(make_chat(*dates))


def test_date_order_flag_changes_the_time_but_not_the_raw_timestamp():
    [guessed_turn], [explicit] = (
        parse_turns(make_chat("03/04/24")),
        parse_turns(make_chat("03/04/24"), date_order="mdy"),
    )
    assert (guessed_turn.time.month, explicit.time.month) == (4, 3)
    assert guessed_turn.written_time == explicit.written_time


def test_conflicting_date_orders_are_rejected():
    with pytest.raises(FormatError, match="two date orders"):
        parse_times(make_chat("13/04/24", "04/13/24"))
    with pytest.raises(FormatError, match="contradicts --date-order mdy"):
        parse_times(make_chat("13/04/24"), date_order="mdy")


@pytest.mark.parametrize(
    ("dates", "options", "month", "is_ambiguous"),
    [
        (["03/04/24"], {}, 4, True),
        (["04/04/24"], {}, 4, False),
        (["03/04/24"], {"default_date_order": "mdy"}, 3, False),
        (["03/04/24", "13/04/24"], {"default_date_order": "mdy"}, 4, False),
        (["03/04/24"], {"default_date_order": "mdy", "date_order": "dmy"}, 4, False),
    ],
)
def test_date_order_precedence(dates, options, month, is_ambiguous):
    turn = parse_turns(make_chat(*dates), **options)[0]
    assert (turn.time.month, turn.ambiguous_date) == (month, is_ambiguous)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["03-04-2024.md", "log 03_19_2024.md"], "mdy"),
        (["03.04.2024.md", "19.03.2024.txt"], "dmy"),
        (["03-04-2024.md", "2024-03-19.md", "v1.19.10.md"], None),
        (["19-03-2024.md", "03-19-2024.md"], None),
    ],
)
def test_infer_date_order_from_file_names(names, expected):
    assert formats.infer_date_order(names) == expected


def test_zip_members_share_the_date_order_of_their_names():
    assert parse_times(make_zip({"03-04-2024.md": "Carded", "03-19-2024.md": "Spun"}))[0].startswith("2024-03-04")
