/* What differs from site to site. The values are in site.c. */
#ifndef LOGGER_SETTINGS_H
#define LOGGER_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum { PROBE_COUNT = 4 };

typedef enum { FLOAT_HIGH_WORD_FIRST, FLOAT_LOW_WORD_FIRST, SIGNED_16, UNSIGNED_16 } register_format;

typedef struct {
    const char *name;
    uint8_t address, function;
    uint16_t first_register; /* Register 40001 is 0. */
    register_format format;
    float scale;
} probe_settings;

/* No text here may hold a quotation mark or a backslash. */
typedef struct {
    const char *device, *topic_prefix;
    const char *apn, *host;
    uint16_t port;
    const char *user, *password; /* NULL for none. */
    const char *ca_file;         /* On the modem, such as "UFS:ca.pem"; NULL for no TLS. */
    uint32_t period_ms, probe_timeout_ms;
    uint32_t first_backoff_ms, longest_backoff_ms;
    uint32_t probe_baud;
    bool probe_even_parity;
    probe_settings probes[PROBE_COUNT];
} logger_settings;

extern const logger_settings site;

#endif
