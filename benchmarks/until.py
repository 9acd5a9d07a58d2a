"""`until.py PORT_OR_DATABASE PROGRAM...` stops a server once it listens, or has answered all."""

import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_answered(database: str) -> bool:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return not connection.execute("SELECT 1 FROM readings WHERE prediction IS NULL").fetchone()


if __name__ == "__main__":
    with subprocess.Popen(sys.argv[2:]) as server:
        while not (listens(int(goal)) if (goal := sys.argv[1]).isdigit() else is_answered(goal)):
            if server.poll() is not None:
                raise SystemExit("the server ended")
            time.sleep(0.05)
        server.terminate()
