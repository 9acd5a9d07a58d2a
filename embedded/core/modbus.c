#include "modbus.h"

#include <string.h>

enum { EXCEPTION_BIT = 0x80, FRAMING_BYTES = 5 };
static const double LARGEST_THOUSANDTHS = 2e9;

uint16_t modbus_crc(const uint8_t *bytes, size_t count) {
    uint16_t crc = 0xFFFF;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) crc = (uint16_t)((crc >> 1) ^ (crc & 1 ? 0xA001 : 0));
    }
    return crc;
}

static uint8_t register_count(const probe_settings *probe) {
    return probe->format == SIGNED_16 || probe->format == UNSIGNED_16 ? 1 : 2;
}

void modbus_request(const probe_settings *probe, uint8_t frame[MODBUS_REQUEST_BYTES]) {
    frame[0] = probe->address;
    frame[1] = probe->function;
    frame[2] = (uint8_t)(probe->first_register >> 8);
    frame[3] = (uint8_t)probe->first_register;
    frame[4] = 0;
    frame[5] = register_count(probe);
    uint16_t crc = modbus_crc(frame, 6);
    frame[6] = (uint8_t)crc;
    frame[7] = (uint8_t)(crc >> 8);
}

bool modbus_is_whole(const probe_settings *probe, const uint8_t *reply, size_t count) {
    if (count < FRAMING_BYTES) return false;
    return count == FRAMING_BYTES + (reply[1] & EXCEPTION_BIT ? 0u : 2u * register_count(probe));
}

static double decoded(register_format format, const uint8_t *data) {
    uint32_t first = (uint32_t)data[0] << 8 | data[1];
    if (format == UNSIGNED_16) return first;
    if (format == SIGNED_16) return (int16_t)first;
    uint32_t second = (uint32_t)data[2] << 8 | data[3];
    uint32_t bits = format == FLOAT_HIGH_WORD_FIRST ? first << 16 | second : second << 16 | first;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

probe_state modbus_parse(const probe_settings *probe, const uint8_t *reply, size_t count,
                         int32_t *thousandths) {
    if (count == 0) return PROBE_SILENT;
    /* A frame's CRC, taken over its own CRC too, is zero. */
    if (!modbus_is_whole(probe, reply, count) || modbus_crc(reply, count) != 0 ||
        reply[0] != probe->address || (reply[1] & ~EXCEPTION_BIT) != probe->function)
        return PROBE_GARBLED;
    if (reply[1] & EXCEPTION_BIT) return PROBE_REFUSED;
    if (reply[2] != count - FRAMING_BYTES) return PROBE_GARBLED;
    double value = decoded(probe->format, reply + 3) * probe->scale * 1000;
    if (!(value > -LARGEST_THOUSANDTHS && value < LARGEST_THOUSANDTHS)) return PROBE_NO_NUMBER;
    *thousandths = (int32_t)(value + (value < 0 ? -0.5 : 0.5));
    return PROBE_OK;
}
