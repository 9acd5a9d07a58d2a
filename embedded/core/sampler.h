/* The Modbus master: asks each probe in turn, once a period. It never waits. */
#ifndef LOGGER_SAMPLER_H
#define LOGGER_SAMPLER_H

#include "modbus.h"

typedef struct {
    const logger_settings *settings;
    enum { SAMPLER_RESTING, SAMPLER_AWAITING_SILENCE, SAMPLER_AWAITING_REPLY } phase;
    uint32_t round_began, phase_began, last_heard;
    unsigned probe, attempts;
    uint8_t reply[MODBUS_LONGEST_REPLY];
    size_t received;
    reading taken;
} sampler;

void sampler_start(sampler *self, const logger_settings *settings);
/* True when a round has ended, and is in `result`. */
bool sampler_step(sampler *self, reading *result);

#endif
