/* Modbus RTU frames for reading one value from a probe. */
#ifndef LOGGER_MODBUS_H
#define LOGGER_MODBUS_H

#include <stddef.h>

#include "reading.h"

enum { MODBUS_REQUEST_BYTES = 8, MODBUS_LONGEST_REPLY = 9 };

uint16_t modbus_crc(const uint8_t *bytes, size_t count);
void modbus_request(const probe_settings *probe, uint8_t frame[MODBUS_REQUEST_BYTES]);
bool modbus_is_whole(const probe_settings *probe, const uint8_t *reply, size_t count);
/* Sets `thousandths` only with PROBE_OK. */
probe_state modbus_parse(const probe_settings *probe, const uint8_t *reply, size_t count,
                         int32_t *thousandths);

#endif
