"""The water commands."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from transmodal.cli import Action
from transmodal.errors import InputError

if TYPE_CHECKING:
    from transmodal.water.sensor import SoftSensor
    from transmodal.water.tables import Dialect


def water(parser: ArgumentParser) -> Action:
    """estimate water quality from probes, between laboratory samples"""
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for configure in (inspect, fit, predict, serve, export):
        about = configure.__doc__
        command = commands.add_parser(configure.__name__, help=about, description=about)
        command.set_defaults(water_action=configure(command))
    return lambda given: given.water_action(given)


def _add_tables(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", nargs="+", type=Path, metavar="TABLE", help="several are joined by time")
    add("--date-order", choices=["dmy", "mdy", "ymd"], type=str.lower, help="if it is ambiguous")
    add("--decimal", choices=["comma", "point"], help="if it is ambiguous")
    add("--site", help="which one to take, if a column names several")


def _dialect(given: Namespace) -> Dialect:
    from transmodal.water.tables import Dialect

    return Dialect(given.date_order, given.decimal, given.site)


def _names(text: str) -> list[str]:
    import csv

    return [name.strip() for name in next(csv.reader([text]), []) if name.strip()]


def _sensor(model: str) -> SoftSensor:
    from transmodal.bundle import Bundle
    from transmodal.water.sensor import open_sensor

    bundle = Bundle.open(model)
    if (system := bundle.config.get("system")) != "water":
        raise InputError(f"{model}: is a {system} model, not a soft sensor")
    return open_sensor(bundle)


def inspect(parser: ArgumentParser) -> Action:
    """describe a table: its times, columns, gaps and faults"""
    _add_tables(parser)
    parser.add_argument("--json", action="store_true")

    def run(given: Namespace) -> None:
        from transmodal.water import inspection

        found = inspection.inspect(given.tables, _dialect(given))
        print(
            json.dumps(found, indent=2, ensure_ascii=False)
            if given.json
            else inspection.in_words(found)
        )

    return run


def fit(parser: ArgumentParser) -> Action:
    """fit a soft sensor, and write its bundle and report"""
    _add_tables(parser)
    add = parser.add_argument
    add("--targets", required=True, type=_names, metavar="A,B")
    add("--model", required=True, type=Path, help="the folder to write")
    add("--inputs", type=_names, metavar="A,B", help="default: every other well-filled column")
    add("--horizon", metavar="TIME", help="forecast so far ahead, such as 6h (default: now)")
    add("--trials", type=int, help="of the search, for each target (default: 24)")
    add("--seconds", type=float, help="the search's budget for all targets (default: 110)")
    add("--seed", type=int)
    add("--overwrite", action="store_true", help="replace a soft sensor in that folder")

    def run(given: Namespace) -> None:
        from transmodal.water.fitting import fit

        chosen = ("inputs", "horizon", "trials", "seconds", "seed")
        options = {name: vars(given)[name] for name in chosen if vars(given)[name] is not None}
        fit(given.tables, given.targets, given.model, _dialect(given), given.overwrite, **options)
        print(f"Model: {given.model}\nReport: {given.model / 'report.html'}")

    return run


def predict(parser: ArgumentParser) -> Action:
    """estimate the targets for each row; filled target cells are reference samples"""
    _add_tables(parser)
    add = parser.add_argument
    add("--model", required=True)
    add("-o", "--output", required=True, type=Path, metavar="OUT.csv")
    add("--delay", default="0", metavar="TIME", help="until a sample's result is known, such as 2d")
    add("--parts", action="store_true", help="add columns for the trend and the noise")
    add("--overwrite", action="store_true", help="replace a file that is not a prediction")

    def run(given: Namespace) -> None:
        from transmodal.water.sensor import is_prediction

        output = given.output
        if output.exists() and any(
            each.exists() and output.samefile(each) for each in given.tables
        ):
            raise InputError(f"{output}: is an input; choose another -o")
        if output.exists() and not (given.overwrite or is_prediction(output)):
            raise InputError(
                f"{output}: exists and is no prediction; add --overwrite to replace it"
            )
        prediction = _sensor(given.model).predict(given.tables, given.delay, _dialect(given))
        prediction.write_csv(output, given.parts)

    return run


def serve(parser: ArgumentParser) -> Action:
    """store readings from an MQTT broker, and publish predictions and alarms"""
    add = parser.add_argument
    add("--model", required=True)
    add("--database", type=Path, default=Path("water.sqlite"), help="default: %(default)s")
    add("--host", default="127.0.0.1", help="of the broker (default: %(default)s)")
    add("--port", type=int, help="default: 1883, or 8883 with TLS")
    add("--prefix", default="water", help="of the topics (default: %(default)s)")
    add("--limit", action="append", default=[], metavar="NAME=[LOW:]HIGH", help="raises alarms")
    add("--user")
    add("--password-file", type=Path, metavar="FILE")
    add("--tls", action="store_true", help="trusting the system's certificate authorities")
    add("--ca-file", type=Path, metavar="PEM", help="use TLS, trusting this authority")
    add("--certificate", type=Path, metavar="PEM", help="use TLS, with this client certificate")
    add("--key", type=Path, metavar="PEM")
    add("--client-id", help="default: one that is kept in the database")
    _add_offset(parser)

    def run(given: Namespace) -> None:
        import logging
        import signal

        from transmodal.config import field_values
        from transmodal.files import read_text
        from transmodal.water.service import Broker, Limit, Service

        given.password = given.password_file and read_text(given.password_file).rstrip("\n")
        limits, broker = list(map(Limit.parse, given.limit)), field_values(Broker, given)
        service = Service(
            _sensor(given.model), given.database, broker, limits, given.prefix, _offset(given)
        )
        logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
        signal.signal(signal.SIGTERM, lambda *_: service.stop())
        service.run()

    return run


def _add_offset(parser: ArgumentParser) -> None:
    parser.add_argument("--utc-offset", metavar="+HH:MM", help="of the site's clock")


def _offset(given: Namespace) -> int | None:
    from transmodal.water.tables.times import zone_offset

    offset = None if given.utc_offset is None else zone_offset(given.utc_offset)
    if offset is None and given.utc_offset is not None:
        raise InputError(f"--utc-offset {given.utc_offset}: expected such as +09:00")
    return offset


def export(parser: ArgumentParser) -> Action:
    """write a device's readings and laboratory results from the service's database as a table"""
    add = parser.add_argument
    add("database", type=Path)
    add("-o", "--output", required=True, type=Path, metavar="OUT.csv")
    add("--device", help="needed if there are several")
    add("--overwrite", action="store_true")
    _add_offset(parser)

    def run(given: Namespace) -> None:
        from transmodal.water.service.database import read_database
        from transmodal.water.tables.writing import write_series

        series = read_database(given.database, given.device, _offset(given) or 0)
        if given.output.exists() and (not given.overwrite or given.output.samefile(given.database)):
            raise InputError(f"{given.output}: exists; choose another -o, or add --overwrite")
        write_series(given.output, series)

    return run
