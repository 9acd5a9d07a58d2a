"""How to reach the MQTT broker."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from transmodal.errors import InputError


@dataclass(frozen=True)
class Broker:
    host: str = "127.0.0.1"
    port: int | None = None  # 1883, or 8883 with TLS.
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None  # Each file implies TLS.
    certificate: Path | None = None
    key: Path | None = None
    client_id: str | None = None  # Default: the one in the database.

    @property
    def _uses_tls(self) -> bool:
        return bool(self.tls or self.ca_file or self.certificate)

    @property
    def _port(self) -> int:
        return self.port or (8883 if self._uses_tls else 1883)

    def __str__(self) -> str:
        return f"{self.host}:{self._port}"

    def connect(self, usual_id: str) -> Client:
        """With a session that outlasts the connection, and acknowledgements left to the caller."""
        if (self.password and not self.user) or (self.key and not self.certificate):
            raise InputError("a password needs --user, and a key needs --certificate")
        client = Client(
            CallbackAPIVersion.VERSION2,
            self.client_id or usual_id,
            clean_session=False,
            manual_ack=True,
        )
        client.username_pw_set(self.user, self.password)
        if self._uses_tls:
            client.tls_set_context(self._context())
        try:
            client.connect(self.host, self._port)
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"{self}: cannot connect to the broker ({error})") from error
        return client

    def _context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
        except OSError as error:
            files = ", ".join(map(str, filter(None, (self.ca_file, self.certificate, self.key))))
            raise InputError(f"{files}: cannot be used for TLS ({error})") from error
        return context
