/* MQTT with QoS 1 through a Quectel Cat-1 modem. It never waits. */
#ifndef LOGGER_MODEM_H
#define LOGGER_MODEM_H

#include "at.h"
#include "settings.h"

typedef enum { MODEM_BUSY, MODEM_READY, MODEM_ACKNOWLEDGED, MODEM_TOLD_TIME } modem_event;

typedef struct {
    const logger_settings *settings;
    unsigned step, failures;
    uint32_t step_began, step_limit_ms, last_sent, status_asked;
    bool is_answered;
    at_line line;
    const char *payload;
    uint16_t message_id;
    uint32_t network_time; /* As of MODEM_TOLD_TIME. */
    uint32_t reconnections, resets;
    int32_t signal; /* AT+CSQ's 0 to 31; 99 if unknown. */
} modem;

void modem_start(modem *self, const logger_settings *settings);
modem_event modem_step(modem *self);
/* Only on MODEM_READY. `payload` must stay as it is until the next MODEM_READY. */
void modem_publish(modem *self, const char *payload);

#endif
