/* One round of the probes, as it is stored and sent. */
#ifndef LOGGER_READING_H
#define LOGGER_READING_H

#include "settings.h"

typedef enum { PROBE_OK, PROBE_SILENT, PROBE_GARBLED, PROBE_REFUSED, PROBE_NO_NUMBER } probe_state;

typedef struct {
    uint32_t sequence;
    uint32_t time; /* Unix seconds; 0 until the network has told the time. */
    uint32_t uptime;
    int32_t thousandths[PROBE_COUNT];
    uint8_t states[PROBE_COUNT];
    uint32_t failed_requests;
} reading;

#endif
