/* Edit this for your site. Addresses, registers and formats are in each probe's manual. */
#include <stddef.h>

#include "settings.h"

const logger_settings site = {
    .device = "logger1",
    .topic_prefix = "water",
    .apn = "internet",
    .host = "broker.example",
    .port = 1883,
    .user = NULL,
    .password = NULL,
    .ca_file = NULL,
    .period_ms = 5 * 60 * 1000,
    .probe_timeout_ms = 1000,
    .first_backoff_ms = 5 * 1000,
    .longest_backoff_ms = 10 * 60 * 1000,
    .probe_baud = 9600,
    .probe_even_parity = false,
    .probes = {
        {"ph", 1, 3, 0, FLOAT_HIGH_WORD_FIRST, 1},
        {"conductivity", 2, 3, 0, FLOAT_HIGH_WORD_FIRST, 1},
        {"temperature", 3, 3, 0, FLOAT_HIGH_WORD_FIRST, 1},
        {"dissolved_oxygen", 4, 3, 0, FLOAT_HIGH_WORD_FIRST, 1},
    },
};
