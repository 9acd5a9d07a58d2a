#include <stdio.h>

#include "host_board.h"
#include "supervisor.h"
#include "uplink.h"

static uplink sender;
static const char *said;

static void answer(const char *lines) { host_send(LINE_MODEM, lines, strlen(lines)); }

/* Steps until the core says something, which must start so; returns the milliseconds taken. */
static uint32_t expect(const char *start, const char *reply) {
    uint32_t began = host.millis;
    for (; host.outgoing[LINE_MODEM].end == 0; host.millis++) {
        uplink_step(&sender);
        assert(host.millis - began < 200000);
    }
    said = host_take(LINE_MODEM, NULL);
    if (strncmp(said, start, strlen(start)) != 0) fprintf(stderr, "%s, not %s\n", said, start);
    assert(strncmp(said, start, strlen(start)) == 0);
    answer(reply);
    return host.millis - began;
}

static void attach(void) {
    expect("ATE0\r", "ATE0\r\r\nOK\r\n");
    expect("AT+CPIN?", "\r\n+CME ERROR: 14\r\n");
    expect("AT+CPIN?", "\r\n+CPIN: READY\r\n\r\nOK\r\n");
    expect("AT+CEREG?", "\r\n+CEREG: 0,2\r\n\r\nOK\r\n");
    expect("AT+CEREG?", "\r\n+CEREG: 0,5\r\n\r\nOK\r\n");
    expect("AT+QMTCLOSE=0", "\r\nERROR\r\n");
    expect("AT+QIDEACT=1", "OK\r\n");
    expect("AT+QICSGP=1,1,\"internet\"\r", "OK\r\n");
    expect("AT+QIACT=1", "OK\r\n");
    expect("AT+QMTCFG=\"version\",0,4", "OK\r\n");
}

static void connect(void) {
    attach();
    expect("AT+QMTOPEN=0,\"simulated\",1883\r", "OK\r\n+QMTOPEN: 0,0\r\n");
    expect("AT+QMTCONN=0,\"bench\"\r", "OK\r\n+QMTCONN: 0,0,0\r\n");
    expect("AT+CSQ", "+CSQ: 17,99\r\nOK\r\n");
    expect("AT+QLTS=1", "+QLTS: \"2028/03/01,00:00:30+36,0\"\r\nOK\r\n");
}

static void take_reading(void) {
    reading taken = {.thousandths = {7130, 0, -500, 8005}, .states = {0, PROBE_SILENT, 0, 0}};
    uplink_accept(&sender, &taken);
}

static void drops_a_reading_only_on_its_own_acknowledgement(void) {
    static const char *const failures[] = {
        "OK\r\n+QMTPUBEX: 0,1,2\r\n", "OK\r\n+QMTPUBEX: 0,1,0\r\n", "OK\r\n+QMTPUBEX: 0,3,1,1\r\n",
        "OK\r\n+QMTSTAT: 0,1\r\n",    "ERROR\r\n",                  "RDY\r\n",
    };
    take_reading();
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++) {
        connect();
        expect("AT+QMTPUBEX=0,", "\r\n> ");
        expect("{\"sequence\":1,", failures[i]);
    }
    connect();
    expect("AT+QMTPUBEX=0,7,1,0,\"water/bench/readings\",", "\r\n> ");
    assert(store_count(&sender.queue) == 1);
    expect("{\"sequence\":1,", "OK\r\n+QMTPUBEX: 0,7,1,1\r\n+QMTPUBEX: 0,7,0\r\n");
    assert(strstr(said, "\"ph\":7.130,\"conductivity\":null,\"temperature\":-0.500,"));
    assert(strstr(said, "{\"conductivity\":\"silent\"}") && strstr(said, "\"reset_cause\":\"watchdog\""));
    assert(strstr(said, "\"reconnections\":6,\"modem_resets\":2,\"signal\":17}}"));
    expect("AT+CSQ", "");
    assert(store_count(&sender.queue) == 0);
}

static void backs_off_and_resets_a_silent_modem(void) {
    enum { SILENCE = 5000, RESET = 20300 };
    static const uint32_t gaps[] = {500, 1000, 2000 + RESET, 4000, 4000, 4000 + RESET};
    expect("ATE0", "");
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++)
        assert(expect("ATE0", "") == SILENCE + gaps[i]);
    assert(host.modem_resets == 3 && !host.is_modem_held);
}

static void dates_only_the_readings_of_this_boot(void) {
    char dated[64];
    take_reading();
    uplink_start(&sender, &site);
    take_reading();
    connect();
    expect("AT+QMTPUBEX", ">");
    snprintf(dated, sizeof dated, "{\"sequence\":2,\"uptime\":0,\"time\":%u,", 1835481630 - sender.uptime);
    expect("{\"sequence\":1,\"uptime\":0,\"values\"", "+QMTPUBEX: 0,1,0\r\n");
    expect("AT+QMTPUBEX", ">");
    expect(dated, "");
}

static void uses_tls_and_a_password_and_takes_a_refusal(void) {
    logger_settings secured = site;
    secured.user = "plant", secured.password = "secret", secured.ca_file = "UFS:ca.pem";
    uplink_start(&sender, &secured);
    attach();
    expect("AT+QSSLCFG=\"cacert\",2,\"UFS:ca.pem\"", "OK\r\n");
    expect("AT+QSSLCFG=\"seclevel\",2,1", "OK\r\n");
    expect("AT+QMTCFG=\"ssl\",0,1,2", "OK\r\n");
    expect("AT+QMTOPEN", "OK\r\n+QMTOPEN: 0,0\r\n");
    expect("AT+QMTCONN=0,\"bench\",\"plant\",\"secret\"\r", "OK\r\n+QMTCONN: 0,0,5\r\n");
    expect("ATE0", "");
}

static void counts_what_a_full_queue_refuses(void) {
    for (int i = 0; i < SECTORS * SECTOR_SLOTS + 2; i++) take_reading();
    connect();
    expect("AT+QMTPUBEX", ">");
    expect("{\"sequence\":1,", "");
    assert(strstr(said, "\"queued\":15,\"unstored\":2"));
}

static void feeds_the_watchdog_only_while_every_task_lives(void) {
    for (supervised_task dead = 0; dead <= TASK_COUNT; dead++) {
        host.feedings = 0;
        for (int i = 0; i < 100; i++) {
            for (supervised_task task = 0; task < TASK_COUNT; task++)
                if (task != dead || i < 10) supervisor_report(task);
            supervisor_step();
        }
        assert(host.feedings == (dead == TASK_COUNT ? 100 : 10));
    }
}

int main(void) {
    void (*const tests[])(void) = {
        drops_a_reading_only_on_its_own_acknowledgement, backs_off_and_resets_a_silent_modem,
        dates_only_the_readings_of_this_boot, uses_tls_and_a_password_and_takes_a_refusal,
        counts_what_a_full_queue_refuses, feeds_the_watchdog_only_while_every_task_lives,
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        host_reset(0xFF);
        uplink_start(&sender, &site);
        tests[i]();
    }
}
