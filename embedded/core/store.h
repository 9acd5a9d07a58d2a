/* A queue of readings in flash. Power may fail at any moment, even within a write or an erase. */
#ifndef LOGGER_STORE_H
#define LOGGER_STORE_H

#include "reading.h"

typedef struct {
    uint32_t head, tail; /* Slots: where to write next, and where to look for the oldest. */
    uint32_t last_sequence, acknowledged_sequence;
} store;

void store_open(store *self);
/* Numbers the reading and commits it. False if that would overwrite an unacknowledged one. */
bool store_push(store *self, reading *added);
/* The oldest unacknowledged reading, if there is one. */
bool store_peek(store *self, reading *oldest);
/* Drops the reading that `store_peek` gives. */
void store_acknowledge(store *self);

static inline uint32_t store_count(const store *self) {
    return self->last_sequence - self->acknowledged_sequence;
}

#endif
