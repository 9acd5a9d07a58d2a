"""Tables as loggers and people save them. The samples are made up, in each maker's layout."""

import json
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import cli
from transmodal import InputError
from transmodal.water.inspection import inspect
from transmodal.water.probes import counterpart, in_standard_unit
from transmodal.water.tables import Dialect, read_series

MOMENTS = [datetime(2024, 3, 12, 22) + timedelta(hours=n) for n in range(5)]
CONDUCTIVITY = [1269.4, 1270.5, np.nan, 998.0, 1001.25]


def lines(pattern, missing="", order=range(5), scale=1):
    return "".join(
        pattern.format(t=MOMENTS[n], n=n + 1, v=CONDUCTIVITY[n] * scale).replace("nan", missing)
        + "\n"
        for n in order
    )


KOREAN = "측정소명,측정일자,측정시간,전기전도도(uS/cm)\n" + "".join(
    f"한강,{t - timedelta(hours=1):%Y%m%d},{(t.hour - 1) % 24 + 1:02},{'점검중' if v != v else v}\n"
    for t, v in zip(MOMENTS, CONDUCTIVITY, strict=True)
)
FORMS = {
    "plain": "time,conductivity\n" + lines("{t},{v}"),
    "unsorted": "Plant 2, March\n\nTIME,EC\n"
    + lines("{t:%Y/%m/%d %H:%M},{v}\n,", order=[4, 0, 2, 1, 0, 3]),
    "semicolons": "Datum;Conductivity\n"
    + lines("{t:%d.%m.%Y %H:%M};{v}")
    .replace(".4", ",4")
    .replace(".5", ",5")
    .replace("8.0", "8,0")
    .replace(".25", ",25"),
    "wide_digits": "time,conductivity\n,-\n"
    + lines("{t},{v}").replace("998.0", "\uff19\uff19\uff18\uff0e\uff10"),
    "korean": KOREAN.encode("cp949"),
    "exo": (
        "sep=,\nKorEXO MEASUREMENT DATA FILE EXPORT,,,\n"
        "FILE CREATED:,3/14/2024 9:00,,\n,MEAN VALUE:,1,2\n"
        "Date (MM/DD/YYYY),Time (HH:mm:ss),Cond µS/cm,SpCond µS/cm\n"
        + lines("{t:%m/%d/%Y},{t:%H:%M:%S},5,{v}")
    ).encode("utf-16"),
    "ysi6600": "Date,Time,SpCond\nM/D/Y,hh:mm:ss,mS/cm\n"
    + lines("{t:%m/%d/%y},{t:%X},{v:.5f}", scale=0.001),
    "toa5": '"TOA5","Weir","CR1000","1","OS","CPU:a.CR1","2","Hourly"\n'
    '"TIMESTAMP","RECORD","Cond_Avg"\n'
    '"TS","RN","uS/cm"\n"","","Avg"\n' + lines('"{t}",{n},{v}', '"NAN"'),
    "hobo": '"Plot Title: weir"\n'
    '"#","Date Time, GMT-05:00","Conductivity, uS/cm (LGR S/N: 1, SEN S/N: 1)"\n'
    + lines('{n},{t:%m/%d/%y %I:%M:%S %p},"{v:,}"'),
    "rdb": "# A comment\n#\n"
    "agency_cd\tsite_no\tdatetime\ttz_cd\tconductance\tconductance_cd\n"
    "5s\t15s\t20d\t6s\t14n\t10s\n"
    + lines("USGS\t01463500\t{t:%Y-%m-%d %H:%M}\tEDT\t{v}\tP", "Eqp"),
    "historian": "Timestamp,Conductivity,Unused\n" + lines("{t:%d/%m/%y %H:%M},{v},", "Bad"),
    "codes": "time\tconductivity\n" + lines("{t:%d-%b-%Y %H:%M}\t{v}", "-9999"),
}


def written(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def assert_is_the_table(series):
    assert series.times.astype("datetime64[s]").tolist() == MOMENTS
    np.testing.assert_allclose(
        in_standard_unit(counterpart("", "conductivity", series.columns)), CONDUCTIVITY
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(tmp_path, form):
    assert_is_the_table(read_series(written(tmp_path, FORMS[form])))


def test_a_workbook_with_its_header_far_down(tmp_path):
    book = openpyxl.Workbook()
    for row in [*[["Sonde", "settings"]] * 24, ["Date", "Time", "SpCond µS/cm"]]:
        book.active.append(row)
    for moment, value in zip(MOMENTS, CONDUCTIVITY, strict=True):
        book.active.append([moment.date(), moment.time(), value if value == value else "N/A"])
    book.create_sheet("Notes").append(["Cleaned on Tuesday"])
    book.save(tmp_path / "table.XLSX")
    assert_is_the_table(read_series(tmp_path / "table.XLSX"))


def test_files_of_different_date_orders_are_joined(tmp_path):
    first = written(
        tmp_path, "time,EC\n" + lines("{t:%m/%d/%Y %H:%M},{v}", order=range(3)), "a.csv"
    )
    second = written(
        tmp_path, "Time;ec\n" + lines("{t:%d-%m-%Y %H:%M};{v}", order=range(3, 5)), "b.csv"
    )
    assert_is_the_table(read_series([second, first]))


def test_an_ambiguous_day_and_month_names_the_option(tmp_path, capsys):
    path = written(tmp_path, "time,pH\n01/02/2024 00:00,7\n01/03/2024 00:00,8\n")
    status, _, errors = cli(capsys, "water", "inspect", path)
    assert status == 1 and str(path) in errors[0] and "--date-order" in errors[0]
    for order, end in (("dmy", "2024-03-01T00:00:00"), ("mdy", "2024-01-03T00:00:00")):
        assert (
            json.loads(cli(capsys, "water", "inspect", path, "--json", "--date-order", order)[1])[
                "end"
            ]
            == end
        )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("a,b\n1,2\n", "no header"),
        ("time,pH\n", "no header"),
        (bytes(range(256)) * 9, "not a text file|no header"),
        ("time,pH\n2024-01-01,7\n2024-02-31,7\n", "2024-02-31"),
        ("time,pH\n2024-01-01,7\n2024-01-02,7,5\n", "line 3"),
        ('time,pH\n2024-01-01,"7\n2024-01-02,7\n2024-01-03,7\n', "quotation mark"),
        ("time;EC\n2024-01-01;1,269\n", "--decimal"),
        ("site,time,pH\nA,2024-01-01,7\nB,2024-01-01,8\n", "--site A or B"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*({cause})"):
        read_series(written(tmp_path, content))


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=20),
    st.sampled_from(["{:.2f}", "{:,.2f}", "{:.2e}"]),
    st.booleans(),
)
def test_numbers_survive_either_decimal_mark(tmp_path_factory, hundredths, style, uses_comma):
    texts = [style.format(each / 100) for each in hundredths]
    swapped = [each.translate(str.maketrans(".,", ",.")) if uses_comma else each for each in texts]
    rows = "".join(f"2024-01-{day:02};{text}\n" for day, text in enumerate(swapped, 1))
    series = read_series(written(tmp_path_factory.mktemp("numbers"), "time;x\n" + rows), Dialect())
    assert series.column("x").values.tolist() == [float(each.replace(",", "")) for each in texts]


def test_inspection_finds_gaps_faults_and_mirrors(tmp_path):
    rng = np.random.default_rng(0)
    ph, solids = rng.normal(7, 0.1, 600).round(3), rng.normal(50, 9, 600).round(2)
    ph[100:140], ph[300] = 7, 25
    rows = [
        f"{MOMENTS[0] + timedelta(minutes=5 * n)}+09:00,{ph[n]},{solids[n]},"
        f"{'Bad' if n < 9 else 3 * solids[n]}\n"
        for n in [*range(400), 7, *range(460, 600)]
    ]
    found = inspect(written(tmp_path, "time,pH,SS,EC\n" + "".join(rows)))
    assert (found["rows"], found["start"]) == (540, "2024-03-12T22:00:00+09:00")
    assert (found["repeated_times"], found["steps_back"]) == (1, 1)
    assert [each["hours"] for each in found["gaps"]] == [5.08]
    assert found["faults"]["pH"] == {"missing": 0, "out_of_range": 1, "stuck": 28}
    assert found["details"]["EC"]["words"] == {"Bad": 10} and found["mirrors"] == [["SS", "EC"]]
