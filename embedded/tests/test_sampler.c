#include "host_board.h"
#include "sampler.h"

static sampler probes;
static reading taken;

static bool steps_for(uint32_t milliseconds) {
    bool has_ended = false;
    for (; milliseconds; milliseconds--, host.millis++) has_ended |= sampler_step(&probes, &taken);
    return has_ended;
}

static void expect_request(const char *six_bytes) {
    size_t count;
    assert(host.outgoing[LINE_PROBES].end == 0); /* The line must first be silent. */
    steps_for(10);
    const char *frame = host_take(LINE_PROBES, &count);
    assert(count == 8 && memcmp(frame, six_bytes, 6) == 0 && modbus_crc((const uint8_t *)frame, 8) == 0);
}

static bool reply(const char *body, size_t count, uint16_t damage) {
    uint16_t crc = modbus_crc((const uint8_t *)body, count) ^ damage;
    uint8_t ending[] = {(uint8_t)crc, (uint8_t)(crc >> 8)};
    host_send(LINE_PROBES, body, count);
    steps_for(1);
    host_send(LINE_PROBES, ending, 2);
    return steps_for(1);
}

static void reads_every_format_and_asks_again_after_damage(void) {
    expect_request("\1\3\0\0\0\1");
    reply("\1\3\2\x02\xC9", 5, 0x10);
    expect_request("\1\3\0\0\0\1");
    reply("\7\3\2\x02\xC9", 5, 0); /* From another probe. */
    expect_request("\1\3\0\0\0\1");
    reply("\1\3\2\x02\xC9", 5, 0);
    expect_request("\2\4\0\2\0\2");
    reply("\2\4\4\x50\0\x44\x9A", 7, 0);
    expect_request("\3\3\1\2\0\1");
    reply("\3\3\2\xFF\xF1", 5, 0);
    expect_request("\4\3\0\0\0\2");
    assert(reply("\4\3\4\x41\x04\0\0", 7, 0));
    const int32_t expected[] = {7130, 1234500, -1500, 8250};
    assert(memcmp(taken.thousandths, expected, sizeof expected) == 0);
    assert(memcmp(taken.states, "\0\0\0\0", 4) == 0 && taken.failed_requests == 2);
}

static void names_each_fault_and_goes_on(void) {
    for (int i = 0; i < 3; i++) expect_request("\1\3\0\0\0\1"), reply("\1\x83\4", 3, 0);
    for (int i = 0; i < 3; i++) expect_request("\2\4\0\2\0\2"), reply("\2\4\4\0\0\x7F\xC0", 7, 0);
    for (int i = 0; i < 3; i++) expect_request("\3\3\1\2\0\1"), reply("\3\3\2\0\1", 5, 1);
    assert(steps_for(4 * site.probe_timeout_ms));
    const uint8_t expected[] = {PROBE_REFUSED, PROBE_NO_NUMBER, PROBE_GARBLED, PROBE_SILENT};
    assert(memcmp(taken.states, expected, sizeof expected) == 0);
}

static void keeps_its_period_on_a_babbling_line(void) {
    logger_settings slow = site;
    slow.period_ms = 10000;
    sampler_start(&probes, &slow);
    unsigned rounds = 0;
    for (uint32_t i = 0; i < 20 * slow.period_ms; i++) {
        host_send(LINE_PROBES, "\x55", 1);
        rounds += steps_for(1);
    }
    assert(rounds == 20 && taken.states[0] == PROBE_GARBLED);
}

int main(void) {
    assert(modbus_crc((const uint8_t *)"\1\3\0\0\0\x0A", 6) == 0xCDC5);
    void (*const tests[])(void) = {reads_every_format_and_asks_again_after_damage,
                                   names_each_fault_and_goes_on, keeps_its_period_on_a_babbling_line};
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        host_reset(0xFF);
        sampler_start(&probes, &site);
        tests[i]();
    }
}
