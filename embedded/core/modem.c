#include "modem.h"

#include <stdio.h>
#include <string.h>

#include "board.h"

enum {
    BACKING_OFF, RESETTING, BOOTING, ECHO_OFF, SIM, REGISTRATION, CLOSE, DEACTIVATE, APN, ACTIVATE,
    VERSION, TLS_CERTIFICATE, TLS_LEVEL, TLS_ON, OPEN, CONNECT, SIGNAL, TIME, IDLE, PROMPT, PUBLISH,
    STEP_COUNT
};
enum { FAILURES_PER_RESET = 3, STATUS_PERIOD_MS = 60000, MOST_BYTES_PER_STEP = 512 };

/* The longest that the modem may take, by Quectel's manuals; 5 s where none is given. */
static const uint32_t LIMITS_MS[STEP_COUNT] = {
    [RESETTING] = 300,    [BOOTING] = 20000,   [SIM] = 20000,   [REGISTRATION] = 180000,
    [CLOSE] = 35000,      [DEACTIVATE] = 45000, [ACTIVATE] = 155000, [OPEN] = 125000,
    [CONNECT] = 30000,    [PUBLISH] = 30000,
};
static const uint32_t USUAL_LIMIT_MS = 5000, POLL_MS = 2000;

/* The command of the present step, if it has one. */
static int compose(const modem *self, char *text, size_t size) {
    const logger_settings *s = self->settings;
    switch (self->step) {
    case ECHO_OFF: return snprintf(text, size, "ATE0");
    case SIM: return snprintf(text, size, "AT+CPIN?");
    case REGISTRATION: return snprintf(text, size, "AT+CEREG?");
    case CLOSE: return snprintf(text, size, "AT+QMTCLOSE=0");
    case DEACTIVATE: return snprintf(text, size, "AT+QIDEACT=1");
    case APN: return snprintf(text, size, "AT+QICSGP=1,1,\"%s\"", s->apn);
    case ACTIVATE: return snprintf(text, size, "AT+QIACT=1");
    case VERSION: return snprintf(text, size, "AT+QMTCFG=\"version\",0,4");
    case TLS_CERTIFICATE: return snprintf(text, size, "AT+QSSLCFG=\"cacert\",2,\"%s\"", s->ca_file);
    case TLS_LEVEL: return snprintf(text, size, "AT+QSSLCFG=\"seclevel\",2,1");
    case TLS_ON: return snprintf(text, size, "AT+QMTCFG=\"ssl\",0,1,2");
    case OPEN: return snprintf(text, size, "AT+QMTOPEN=0,\"%s\",%u", s->host, s->port);
    case CONNECT:
        if (!s->user) return snprintf(text, size, "AT+QMTCONN=0,\"%s\"", s->device);
        return snprintf(text, size, "AT+QMTCONN=0,\"%s\",\"%s\",\"%s\"", s->device, s->user,
                        s->password ? s->password : "");
    case SIGNAL: return snprintf(text, size, "AT+CSQ");
    case TIME: return snprintf(text, size, "AT+QLTS=1");
    case PROMPT:
        return snprintf(text, size, "AT+QMTPUBEX=0,%u,1,0,\"%s/%s/readings\",%u", self->message_id,
                        s->topic_prefix, s->device, (unsigned)strlen(self->payload));
    default: return 0;
    }
}

static void send_command(modem *self) {
    char text[256];
    int length = compose(self, text, sizeof text);
    self->last_sent = board_millis();
    if (length <= 0 || (size_t)length >= sizeof text) return;
    text[length] = '\r';
    board_write(LINE_MODEM, text, (size_t)length + 1);
}

static void enter(modem *self, unsigned step) {
    self->step = step == TLS_CERTIFICATE && !self->settings->ca_file ? OPEN : step;
    self->step_began = board_millis();
    self->step_limit_ms = LIMITS_MS[self->step] ? LIMITS_MS[self->step] : USUAL_LIMIT_MS;
    self->is_answered = false;
    board_hold_modem_in_reset(step == RESETTING);
    if (step == SIGNAL) self->status_asked = self->step_began;
    if (step == PUBLISH) board_write(LINE_MODEM, self->payload, strlen(self->payload));
    send_command(self);
}

static void fail(modem *self) {
    uint32_t wait = self->settings->first_backoff_ms, longest = self->settings->longest_backoff_ms;
    for (unsigned i = 0; i < self->failures && wait < longest; i++) wait *= 2;
    self->failures++;
    self->reconnections++;
    enter(self, BACKING_OFF);
    self->step_limit_ms = wait < longest ? wait : longest;
}

void modem_start(modem *self, const logger_settings *settings) {
    *self = (modem){.settings = settings, .signal = 99};
    /* After our own reset the modem may still be waiting for the rest of a payload. */
    enter(self, RESETTING);
}

void modem_publish(modem *self, const char *payload) {
    self->payload = payload;
    self->message_id = (uint16_t)(self->message_id % 65535 + 1);
    enter(self, PROMPT);
}

static void advance_if(modem *self, bool is_well) {
    if (is_well) enter(self, self->step + 1);
    else fail(self);
}

static modem_event hear_publication(modem *self, const char *text) {
    enum { SENT, RETRANSMITTING };
    int32_t numbers[3];
    if (at_numbers(text, "+QMTPUBEX:", numbers, 3) != 3 || numbers[1] != self->message_id ||
        numbers[2] == RETRANSMITTING)
        return MODEM_BUSY;
    if (numbers[2] != SENT) {
        fail(self);
        return MODEM_BUSY;
    }
    self->failures = 0;
    enter(self, IDLE);
    return MODEM_ACKNOWLEDGED;
}

static modem_event hear(modem *self, const char *text) {
    int32_t numbers[3];
    bool is_ok = strcmp(text, "OK") == 0, has_booted = strcmp(text, "RDY") == 0;
    bool is_error = strcmp(text, "ERROR") == 0 || at_numbers(text, "+CME ERROR", numbers, 0) == 0;
    bool is_dropped = self->step > OPEN && at_numbers(text, "+QMTSTAT:", numbers, 0) == 0;
    bool may_err = self->step <= BOOTING || self->step == SIM || self->step == CLOSE ||
                   self->step == DEACTIVATE || (self->step >= SIGNAL && self->step <= IDLE);
    if (is_dropped || (is_error && !may_err) || (has_booted && self->step > ECHO_OFF)) {
        fail(self);
        return MODEM_BUSY;
    }
    switch (self->step) {
    case BACKING_OFF: case RESETTING: case IDLE: break;
    case BOOTING:
        if (has_booted) enter(self, ECHO_OFF);
        break;
    case SIM: case REGISTRATION:
        if (is_ok && self->is_answered) enter(self, self->step + 1);
        else if (self->step == SIM) self->is_answered |= strcmp(text, "+CPIN: READY") == 0;
        else if (at_numbers(text, "+CEREG:", numbers, 2) == 2)
            self->is_answered = numbers[1] == 1 || numbers[1] == 5; /* At home, or roaming. */
        break;
    case CLOSE: /* An error means that nothing was open. */
        if (is_error || at_numbers(text, "+QMTCLOSE:", numbers, 0) == 0) enter(self, DEACTIVATE);
        break;
    case OPEN:
        if (at_numbers(text, "+QMTOPEN:", numbers, 2) == 2) advance_if(self, numbers[1] == 0);
        break;
    case CONNECT: {
        int count = at_numbers(text, "+QMTCONN:", numbers, 3);
        if (count >= 2 && numbers[1] != 1)
            advance_if(self, count == 3 && numbers[1] == 0 && numbers[2] == 0);
        break;
    }
    case PROMPT:
        if (strcmp(text, ">") == 0) enter(self, PUBLISH);
        break;
    case PUBLISH: return hear_publication(self, text);
    default:
        if (at_numbers(text, "+CSQ:", numbers, 1) == 1) self->signal = numbers[0];
        if (is_ok || is_error) enter(self, self->step + 1);
        if ((self->network_time = at_network_time(text))) return MODEM_TOLD_TIME;
    }
    return MODEM_BUSY;
}

static void time_out(modem *self) {
    if (self->step == BACKING_OFF) {
        bool needs_reset = self->failures % FAILURES_PER_RESET == 0;
        self->resets += needs_reset;
        enter(self, needs_reset ? RESETTING : ECHO_OFF);
    } else {
        advance_if(self, self->step <= BOOTING);
    }
}

modem_event modem_step(modem *self) {
    int byte;
    for (int count = 0; count < MOST_BYTES_PER_STEP && (byte = board_read(LINE_MODEM)) >= 0; count++) {
        modem_event event = at_feed(&self->line, (char)byte) ? hear(self, self->line.text) : MODEM_BUSY;
        if (event != MODEM_BUSY) return event;
    }
    uint32_t now = board_millis();
    if (self->step == IDLE) {
        if (now - self->status_asked < STATUS_PERIOD_MS) return MODEM_READY;
        enter(self, SIGNAL);
    } else if (now - self->step_began >= self->step_limit_ms) {
        time_out(self);
    } else if ((self->step == SIM || self->step == REGISTRATION) && now - self->last_sent >= POLL_MS) {
        send_command(self);
    }
    return MODEM_BUSY;
}
