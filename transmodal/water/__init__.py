"""Water-quality soft sensing: logger tables, the model, and the MQTT service."""
