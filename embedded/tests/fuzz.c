/* Seeded mutation of real dialogues, fed to every parser. The argument is the number of rounds. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "host_board.h"
#include "sampler.h"
#include "uplink.h"

static const char DIALOGUE[] =
    "RDY\r\nOK\r\n+CPIN: READY\r\nOK\r\n+CEREG: 0,1\r\nOK\r\nERROR\r\nOK\r\nOK\r\nOK\r\nOK\r\n"
    "OK\r\n+QMTOPEN: 0,0\r\nOK\r\n+QMTCONN: 0,0,0\r\n+CSQ: 17,99\r\nOK\r\n"
    "+QLTS: \"2027/12/31,23:59:59-20,0\"\r\nOK\r\n\r\n> \r\nOK\r\n+QMTPUBEX: 0,1,0\r\n";
enum { ROOM = 1024 };

static size_t mutate(char bytes[ROOM], size_t count) {
    static const char telling[] = "0123456789999,-:/\">\r\n +";
    for (uint32_t changes = host_random() % 4; changes && count; changes--) {
        size_t at = host_random() % count, run = 1 + host_random() % (host_random() % 4 ? 3 : 150);
        char byte = host_random() % 2 ? (char)host_random() : telling[host_random() % sizeof telling];
        switch (host_random() % 3) {
        case 0: bytes[at] = byte; break;
        case 1: memmove(bytes + at, bytes + at + 1, --count - at); break;
        default:
            memmove(bytes + at + run, bytes + at, count - at);
            memset(bytes + at, byte, run);
            count += run;
        }
    }
    return count;
}

/* True if the reading was acknowledged. */
static bool fuzz_modem(void) {
    static uplink sender;
    char bytes[ROOM];
    memcpy(bytes, DIALOGUE, sizeof DIALOGUE);
    size_t count = mutate(bytes, sizeof DIALOGUE - 1);
    host_reset(0xFF);
    uplink_start(&sender, &site);
    uplink_accept(&sender, &(reading){.thousandths = {(int32_t)host_random(), INT32_MIN}});
    host.millis += 300;
    uplink_step(&sender);
    bool was_sent = false;
    for (size_t i = 0; i < count; i++, host.millis += host_random() % 500 ? 1 : 7000) {
        host_send(LINE_MODEM, bytes + i, 1);
        uplink_step(&sender);
        was_sent |= strstr(host_take(LINE_MODEM, NULL), "{\"sequence\":1,") != NULL;
        assert(was_sent || store_count(&sender.queue) == 1);
    }
    return store_count(&sender.queue) == 0;
}

/* True if the frame gave a value. */
static bool fuzz_modbus(void) {
    const probe_settings *probe = &site.probes[host_random() % PROBE_COUNT];
    uint8_t size = probe->format >= SIGNED_16 ? 2 : 4;
    char bytes[ROOM] = {(char)probe->address, (char)probe->function, (char)size};
    for (int i = 0; i < size; i++) bytes[3 + i] = (char)host_random();
    size_t count = mutate(bytes, 3u + size);
    /* A right CRC lets the damage reach what lies behind it. */
    uint16_t damage = host_random() % 4 ? 0 : (uint16_t)host_random();
    uint16_t crc = modbus_crc((uint8_t *)bytes, count) ^ damage;
    bytes[count++] = (char)crc;
    bytes[count++] = (char)(crc >> 8);
    uint8_t *exact = memcpy(malloc(count), bytes, count);
    int32_t value;
    bool is_ok = modbus_parse(probe, exact, count, &value) == PROBE_OK;
    assert(!is_ok || (!damage && count == 5u + size && exact[0] == probe->address));
    free(exact);

    sampler probes;
    reading taken;
    host_reset(0xFF);
    sampler_start(&probes, &site);
    for (int i = 0; i < 30; i++, host.millis += host_random() % 100) {
        if (i % 2) host_send(LINE_PROBES, bytes, count);
        while (sampler_step(&probes, &taken), host.incoming[0].start < host.incoming[0].end) {}
    }
    return is_ok;
}

static void agrees_with_the_c_library_on_dates(void) {
    time_t moment = 1704067200 + host_random() % 2398000000;
    char text[64];
    strftime(text, sizeof text, "+QLTS: \"%Y/%m/%d,%H:%M:%S+00,0\"", gmtime(&moment));
    assert(at_network_time(text) == moment);
}

int main(int count, char **words) {
    long rounds = count > 1 ? atol(words[1]) : 1000, acknowledged = 0, values = 0;
    host_reset(0xFF);
    for (long i = 0; i < rounds; i++) {
        acknowledged += fuzz_modem();
        values += fuzz_modbus();
        agrees_with_the_c_library_on_dates();
    }
    printf("%ld rounds: %ld acknowledged, %ld values\n", rounds, acknowledged, values);
    assert(acknowledged > rounds / 20 && values > rounds / 20); /* It gets all the way in. */
}
