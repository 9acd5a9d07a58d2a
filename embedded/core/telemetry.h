/* A reading and the logger's health, as the JSON that `transmodal water serve` takes. */
#ifndef LOGGER_TELEMETRY_H
#define LOGGER_TELEMETRY_H

#include <stddef.h>

#include "reading.h"

typedef struct {
    const char *reset_cause;
    uint32_t uptime, queued, unstored, reconnections, modem_resets;
    int32_t signal;
} health;

/* False if it does not fit. */
bool telemetry_json(char *text, size_t size, const logger_settings *settings, const reading *taken,
                    const health *now);

#endif
