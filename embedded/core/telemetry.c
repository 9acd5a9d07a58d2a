#include "telemetry.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    char *text;
    size_t size, length;
} writer;

__attribute__((format(printf, 2, 3))) static void add(writer *out, const char *format, ...) {
    if (out->length >= out->size) return;
    va_list values;
    va_start(values, format);
    out->length += (size_t)vsnprintf(out->text + out->length, out->size - out->length, format, values);
    va_end(values);
}

/* Small C libraries cannot print floats. */
static void add_decimal(writer *out, int32_t thousandths) {
    uint32_t size = thousandths < 0 ? -(uint32_t)thousandths : (uint32_t)thousandths;
    add(out, "%s%" PRIu32 ".%03" PRIu32, thousandths < 0 ? "-" : "", size / 1000, size % 1000);
}

bool telemetry_json(char *text, size_t size, const logger_settings *settings, const reading *taken,
                    const health *now) {
    static const char *const faults[] = {"", "silent", "garbled", "refused", "no_number"};
    writer out = {text, size, 0};
    add(&out, "{\"sequence\":%" PRIu32 ",\"uptime\":%" PRIu32, taken->sequence, taken->uptime);
    if (taken->time) add(&out, ",\"time\":%" PRIu32, taken->time);
    add(&out, ",\"values\":{");
    for (int i = 0; i < PROBE_COUNT; i++) {
        add(&out, "%s\"%s\":", i ? "," : "", settings->probes[i].name);
        if (taken->states[i] == PROBE_OK) add_decimal(&out, taken->thousandths[i]);
        else add(&out, "null");
    }
    add(&out, "},\"health\":{\"faults\":{");
    for (int i = 0, count = 0; i < PROBE_COUNT; i++)
        if (taken->states[i] != PROBE_OK && taken->states[i] <= PROBE_NO_NUMBER)
            add(&out, "%s\"%s\":\"%s\"", count++ ? "," : "", settings->probes[i].name,
                faults[taken->states[i]]);
    add(&out, "},\"failed_requests\":%" PRIu32 ",\"reset_cause\":\"%s\",\"uptime\":%" PRIu32,
        taken->failed_requests, now->reset_cause, now->uptime);
    add(&out, ",\"queued\":%" PRIu32 ",\"unstored\":%" PRIu32, now->queued, now->unstored);
    add(&out, ",\"reconnections\":%" PRIu32 ",\"modem_resets\":%" PRIu32 ",\"signal\":%" PRId32 "}}",
        now->reconnections, now->modem_resets, now->signal);
    return out.length < size;
}
