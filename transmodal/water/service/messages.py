"""What loggers and laboratories publish."""

import hashlib
import json
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from transmodal.errors import InputError

MOST_BYTES = 1 << 16
_YEARS = range(1990, 2100)

Number = Annotated[float, Field(strict=True, gt=-1e12, lt=1e12)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**63)]


class Message(BaseModel):
    time: datetime | None = None
    values: dict[str, Number | None] = Field(min_length=1)
    sequence: Count | None = None
    uptime: Count | None = None
    health: dict[str, Any] | None = None

    @classmethod
    def parse(cls, payload: bytes, needs_time: bool) -> Message:
        if len(payload) > MOST_BYTES:
            raise InputError(f"is over {MOST_BYTES >> 10} kB")
        try:
            message = cls.model_validate_json(payload)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:80]
            raise InputError(": ".join(filter(None, [place, first["msg"]]))) from error
        if message.time is None and (needs_time or message.sequence is None):
            raise InputError("has no time")
        if message.time and message.time.year not in _YEARS:
            raise InputError(f"time: is in the year {message.time.year}")
        return message

    def unix_time(self, utc_offset: int) -> int | None:
        """A time without a zone is on the site's clock."""
        if self.time is None:
            return None
        zone = self.time.tzinfo or timezone(timedelta(seconds=utc_offset))
        return int(self.time.replace(tzinfo=zone).timestamp())

    def identity(self, utc_offset: int) -> str:
        """The same for a reading that is sent again, but not for a new logger's first ones."""
        # A logger may date a reading differently when it sends it again.
        from_logger = self.sequence is not None and (self.uptime is not None or self.time is None)
        moment = [self.sequence, self.uptime] if from_logger else self.unix_time(utc_offset)
        text = json.dumps([moment, self.values], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:24]
