/* Dates and stores readings, publishes the oldest, and drops it once the broker has it. */
#ifndef LOGGER_UPLINK_H
#define LOGGER_UPLINK_H

#include "modem.h"
#include "store.h"

typedef struct {
    store queue;
    modem link;
    uint32_t uptime, second_began;
    uint32_t boot_time;       /* Unix seconds; 0 until the network has told the time. */
    uint32_t sequence_at_boot;
    uint32_t unstored;        /* Readings that met a full queue. */
    char payload[768];
} uplink;

void uplink_start(uplink *self, const logger_settings *settings);
void uplink_accept(uplink *self, reading *taken);
void uplink_step(uplink *self);

#endif
