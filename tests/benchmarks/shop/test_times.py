from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogym.benchmarks.shop import import_orders
from dialogym.errors import InputError

MOMENTS = [datetime(2024, 12, 31, 0, 5), datetime(2025, 2, 1, 12, 30), datetime(2025, 9, 3, 19, 0)]


def export(times):
    rows = [f"{time};ann;Tea;Oat" for time in times]
    return "\n".join(["Time;Customer;Drink;Milk", *rows, f"{times[0]};bob;Tea;Oat"])


@pytest.fixture
def times(read):
    def times(*texts, **options):
        shop, _ = read(export(texts), **options)
        return [datetime.fromisoformat(time) for time in shop.customer("ann")["times"]]

    return times


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.123456",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S -0500",
        "%Y/%m/%d %H:%M",
        "%Y%m%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
        "%Y年%m月%d日 %H:%M",
        "%d.%m.%Y, %H:%M Uhr",
        "%d.%m.%Y %H.%M",
        "%d/%m/%y %H:%M",
        "%d-%b-%y %H:%M",
        "%d%b%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %I:%M%p PST",
        "%H:%M %d/%m/%Y",
        "%d/%m/%Y %H:%M %p",
        "%d/%m/%Y %Hh%M",
        "%A, %B %d, %Y at %I:%M\u202f%p",
        "%a %b %d %H:%M:%S %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_spellings(times, spelling):
    assert times(*(moment.strftime(spelling) for moment in MOMENTS)) == MOMENTS


def test_numbers_of_spreadsheets_and_of_unix(times):
    serials = [f"{(moment - datetime(1899, 12, 30)) / timedelta(1):.5f}" for moment in MOMENTS]
    unix = [int(moment.replace(tzinfo=UTC).timestamp()) for moment in MOMENTS]
    assert times(*serials) == MOMENTS
    assert times(*(serial.replace(".", ",") for serial in serials)) == MOMENTS
    assert times("45717 9:02:11") == [datetime(2025, 3, 1, 9, 2, 11)]
    assert times(*unix) == times(*(1000 * second for second in unix)) == MOMENTS


def test_spellings_may_be_mixed_and_the_clock_left_out(times):
    assert times("31/12/2024 0:05", "2025-02-01 12:30", "3rd Sept 2025 7:00 p.m.") == MOMENTS
    assert times("20250113", "14.1.25") == [datetime(2025, 1, 13), datetime(2025, 1, 14)]
    assert times("13 Jan 2025", "Tue 14.01.25") == [datetime(2025, 1, 13), datetime(2025, 1, 14)]


def test_dates_that_could_go_either_way_need_a_flag(times):
    with pytest.raises(InputError, match=r"'01/02/2025' in line 3.*--day-first or --month-first"):
        times("01/01/2025", "01/02/2025")
    assert times("01/02/2025", day_first=True) == [datetime(2025, 2, 1)]
    assert times("01/02/2025", day_first=False) == [datetime(2025, 1, 2)]
    assert times("03/03/2025") == [datetime(2025, 3, 3)]


def test_short_years_that_may_stand_first_need_a_format(times):
    texts = [moment.strftime("%y/%m/%d %H:%M") for moment in MOMENTS]
    with pytest.raises(InputError, match=r"year first.*--time-format"):
        times(*texts)
    assert times(*texts, time_format="%y/%m/%d %H:%M") == MOMENTS


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["13/01/2025", "01/14/2025"], {}, "line 2 .* day first.* line 3 .* month first"),
        (["13/01/2025"], {"day_first": False}, "line 2 .* cannot be read with --month-first"),
        (["2025-01-13", "2025-02-30"], {}, "'2025-02-30' in line 3 .* is no date"),
        (["2025-01-13 25:00"], {}, "is no date"),
        (["2025-01-13 午後 2:00"], {}, "is no date"),
        (["14:24"], {}, "give --time twice"),
        (["today"], {}, "is no date"),
        (["17"], {}, "is no date"),
        (["Jan 2025"], {}, "is no date"),
        (["13 Jan 14:00"], {}, "is no date"),
        (["250113"], {}, "is no date"),
        (["2025-01-13 14:00 XYZ"], {}, "is no date"),
        (["0001-01-01 00:00", "2025-01-13"], {}, "line 2 .* is no date"),
        (["2025-01-13"], {"time_format": "%d.%m.%Y"}, "--time-format does not fit"),
        (["2025-01-13"], {"timezone": "Mars/Olympus"}, "--timezone must be"),
    ],
)
def test_refusals(times, texts, options, message):
    with pytest.raises(InputError, match=message):
        times(*texts, **options)


def test_the_hour_that_autumn_repeats_keeps_its_true_order(times):
    later, earlier = "2025-10-26T02:10+01:00", "2025-10-26T02:50+02:00"
    assert [time.minute for time in times(later, earlier)] == [50, 10]


def test_utc_is_pointed_out_and_can_be_turned_into_the_shops_clock(read, times):
    texts = ["2025-01-13T23:30Z", "2025-07-13T23:30Z"]
    assert any("--timezone" in note for note in read(export(texts))[1].notes)
    in_paris = [datetime(2025, 1, 14, 0, 30), datetime(2025, 7, 14, 1, 30)]
    assert times(*texts, timezone="Europe/Paris") == in_paris


def test_date_and_time_in_a_column_each(read):
    rows = [
        "13/01/2025,6:00 PM,a,Tea,Oat",
        "13/01/2025,9:00 AM,a,Tea,Soy",
        "1/2/2025,9:00,b,Tea,Oat",
    ]
    shop, _ = read("\n".join(["Date,Time,Customer,Drink,Milk", *rows]), time=["Date", "Time"])
    assert shop.customer("a")["times"] == ["2025-01-13T09:00:00", "2025-01-13T18:00:00"]
    assert shop.customer("b")["times"] == ["2025-02-01T09:00:00"]


@given(
    st.lists(st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m-%d-%Y %I:%M:%S %p", "%m/%d/%y %H:%M:%S"]),
)
def test_dates_are_read_rightly_or_a_flag_is_asked_for(tmp_path_factory, moments, spelling):
    path = tmp_path_factory.getbasetemp() / "drawn.csv"
    path.write_text(export([moment.strftime(spelling) for moment in moments]))
    columns = {"customer": "Customer", "slots": "Drink", "time": "Time", "row_per_visit": True}
    try:
        shop, _ = import_orders(path, **columns)
    except InputError:
        shop, _ = import_orders(path, **columns, day_first=spelling.startswith("%d"))
    expected = sorted(moment.isoformat(timespec="seconds") for moment in moments)
    assert shop.customer("ann")["times"] == expected


@pytest.mark.parametrize(
    ("text", "time_format", "zone", "hour"),
    [
        ("2025-01-13 12:00:00 +0000 UTC", None, "Europe/Paris", 13),
        ("2025-01-13 12:00 EST", None, "Europe/Paris", 18),
        ("Mon Jan 13 12:00:00 PST 2025", None, "America/New_York", 15),
        ("12:00 13.01.2025 (UTC)", None, "Europe/Paris", 13),
        ("2025-07-13 12:00 PM CEST", None, "UTC", 10),
        ("2025-01-13 12:00 GMT+3", None, "UTC", 9),
        ("2025-01-13 12:00 -03:30", None, "UTC", 15),
        ("2025-01-13 12:00 CST", None, "UTC", 18),
        ("2025-01-13 12:00 CST", None, "Asia/Shanghai", 12),
        ("2025-01-13 12:00 JST", None, "Asia/Tokyo", 12),
        ("13.01.2025 12h00 UTC", "%d.%m.%Y %Hh%M %Z", "Europe/Paris", 13),
        ("13.01.2025 12h00 EST", "%d.%m.%Y %Hh%M %Z", "Europe/Paris", 18),
        ("13.01.2025 12h00 UTC", "%d.%m.%Y %Hh%M UTC", "Europe/Paris", 13),
        ("2025-01-13T12:00:00Z", "%Y-%m-%dT%H:%M:%SZ", "Europe/Paris", 13),
    ],
)
def test_a_time_may_name_its_zone(times, text, time_format, zone, hour):
    [time] = times(text, time_format=time_format, timezone=zone)
    assert (time.day, time.hour) == (13, hour)


@pytest.mark.parametrize("text", ["3 juin 2025 08:15", "3 de enero de 2025", "3. März 2025 8h15"])
@pytest.mark.parametrize("time_format", [None, "%d %b %Y %H:%M"])
def test_months_in_another_language_get_no_advice_that_fails(times, text, time_format):
    with pytest.raises(InputError, match="months must be English") as error:
        times(text, time_format=time_format)
    assert "A rare spelling" not in str(error.value)
