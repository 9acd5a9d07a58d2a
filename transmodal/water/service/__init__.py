"""The MQTT service: stores what loggers and laboratories send, and answers with predictions."""

from transmodal.water.service.alarms import Limit
from transmodal.water.service.broker import Broker
from transmodal.water.service.serving import Service

__all__ = ["Broker", "Limit", "Service"]
