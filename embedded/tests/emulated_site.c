/* Short periods, and a probe of each format. */
#include <stddef.h>

#include "settings.h"

const logger_settings site = {
    .device = "bench",
    .topic_prefix = "water",
    .apn = "internet",
    .host = "simulated",
    .port = 1883,
    .period_ms = 2000,
    .probe_timeout_ms = 300,
    .first_backoff_ms = 500,
    .longest_backoff_ms = 4000,
    .probe_baud = 9600,
    .probes = {
        {"ph", 1, 3, 0, UNSIGNED_16, 0.01f},
        {"conductivity", 2, 4, 2, FLOAT_LOW_WORD_FIRST, 1},
        {"temperature", 3, 3, 258, SIGNED_16, 0.1f},
        {"dissolved_oxygen", 4, 3, 0, FLOAT_HIGH_WORD_FIRST, 1},
    },
};
