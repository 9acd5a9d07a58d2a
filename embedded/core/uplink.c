#include "uplink.h"

#include "board.h"
#include "telemetry.h"

void uplink_start(uplink *self, const logger_settings *settings) {
    *self = (uplink){.second_began = board_millis()};
    store_open(&self->queue);
    self->sequence_at_boot = self->queue.last_sequence;
    modem_start(&self->link, settings);
}

static void count_seconds(uplink *self) {
    uint32_t seconds = (board_millis() - self->second_began) / 1000;
    self->uptime += seconds;
    self->second_began += 1000 * seconds;
}

void uplink_accept(uplink *self, reading *taken) {
    count_seconds(self);
    taken->uptime = self->uptime;
    taken->time = self->boot_time ? self->boot_time + self->uptime : 0;
    self->unstored += !store_push(&self->queue, taken);
}

static void publish_oldest(uplink *self) {
    reading oldest;
    if (!store_peek(&self->queue, &oldest)) return;
    /* Uptime dates a reading only within the boot that took it. */
    if (!oldest.time && self->boot_time && oldest.sequence > self->sequence_at_boot)
        oldest.time = self->boot_time + oldest.uptime;
    health now = {
        .reset_cause = board_reset_cause(),
        .uptime = self->uptime,
        .queued = store_count(&self->queue),
        .unstored = self->unstored,
        .reconnections = self->link.reconnections,
        .modem_resets = self->link.resets,
        .signal = self->link.signal,
    };
    if (telemetry_json(self->payload, sizeof self->payload, self->link.settings, &oldest, &now))
        modem_publish(&self->link, self->payload);
}

void uplink_step(uplink *self) {
    count_seconds(self);
    switch (modem_step(&self->link)) {
    case MODEM_READY: publish_oldest(self); break;
    case MODEM_ACKNOWLEDGED: store_acknowledge(&self->queue); break;
    case MODEM_TOLD_TIME: self->boot_time = self->link.network_time - self->uptime; break;
    case MODEM_BUSY: break;
    }
}
