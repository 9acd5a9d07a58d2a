/* A board in memory, whose clock, lines and power the tests control. */
#ifndef LOGGER_HOST_BOARD_H
#define LOGGER_HOST_BOARD_H

#include <assert.h>
#include <setjmp.h>
#include <string.h>

#include "board.h"

enum { SECTORS = 3, SECTOR_SLOTS = 5, SECTOR_WORDS = 11 * SECTOR_SLOTS + 3 };

typedef struct {
    char bytes[4096];
    size_t start, end;
} host_buffer;

typedef struct {
    uint32_t millis, feedings, modem_resets;
    bool is_modem_held;
    host_buffer incoming[LINE_COUNT], outgoing[LINE_COUNT];
    uint32_t flash[SECTORS * SECTOR_WORDS];
    long writes_until_cut;   /* 0 for never. The cut one jumps to `power_cut`, */
    unsigned finished_share; /* having changed so many bits in a hundred. */
    jmp_buf power_cut;
    uint32_t random;
} host_board;

extern host_board host;

/* The clock starts just before it wraps, and the flash holds `fill`. */
void host_reset(uint8_t fill);
uint32_t host_random(void);
void host_send(board_line line, const void *bytes, size_t count);
/* What the core has written since the last call, ending in a zero byte. */
const char *host_take(board_line line, size_t *count);

#endif
