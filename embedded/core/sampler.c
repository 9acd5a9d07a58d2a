#include "sampler.h"

#include "board.h"

enum { ATTEMPTS = 3, MOST_BYTES_PER_STEP = 256 };

static void await_silence(sampler *self) {
    self->phase = SAMPLER_AWAITING_SILENCE;
    self->phase_began = self->last_heard = board_millis();
}

void sampler_start(sampler *self, const logger_settings *settings) {
    *self = (sampler){.settings = settings, .round_began = board_millis()};
    await_silence(self);
}

/* 3.5 characters of 11 bits, rounded up, and one tick more for the clock's grain. */
static uint32_t frame_gap_ms(const sampler *self) { return 38500 / self->settings->probe_baud + 3; }

static void listen(sampler *self, const probe_settings *probe) {
    int byte;
    for (int count = 0; count < MOST_BYTES_PER_STEP && (byte = board_read(LINE_PROBES)) >= 0; count++) {
        self->last_heard = board_millis();
        if (self->phase == SAMPLER_AWAITING_REPLY && self->received < sizeof self->reply &&
            !modbus_is_whole(probe, self->reply, self->received))
            self->reply[self->received++] = (uint8_t)byte;
    }
}

static void ask(sampler *self, const probe_settings *probe) {
    uint8_t request[MODBUS_REQUEST_BYTES];
    modbus_request(probe, request);
    board_write(LINE_PROBES, request, sizeof request);
    self->phase = SAMPLER_AWAITING_REPLY;
    self->phase_began = board_millis();
    self->received = 0;
}

/* True after the last probe's last attempt. */
static bool conclude(sampler *self, const probe_settings *probe) {
    probe_state state =
        modbus_parse(probe, self->reply, self->received, &self->taken.thousandths[self->probe]);
    self->taken.states[self->probe] = (uint8_t)state;
    self->taken.failed_requests += state != PROBE_OK;
    await_silence(self);
    if (state != PROBE_OK && ++self->attempts < ATTEMPTS) return false;
    self->attempts = 0;
    self->probe = (self->probe + 1) % PROBE_COUNT;
    return self->probe == 0;
}

bool sampler_step(sampler *self, reading *result) {
    const probe_settings *probe = &self->settings->probes[self->probe];
    uint32_t now = board_millis(), period = self->settings->period_ms;
    bool is_late = now - self->phase_began >= self->settings->probe_timeout_ms;
    listen(self, probe);
    switch (self->phase) {
    case SAMPLER_RESTING:
        if (now - self->round_began < period) break;
        self->round_began += (now - self->round_began) / period * period;
        self->taken = (reading){0};
        await_silence(self);
        break;
    case SAMPLER_AWAITING_SILENCE:
        /* A line that never falls silent must not stop the round. */
        if (board_millis() - self->last_heard >= frame_gap_ms(self) || is_late) ask(self, probe);
        break;
    case SAMPLER_AWAITING_REPLY:
        if ((is_late || modbus_is_whole(probe, self->reply, self->received)) && conclude(self, probe)) {
            self->phase = SAMPLER_RESTING;
            *result = self->taken;
            return true;
        }
        break;
    }
    return false;
}
