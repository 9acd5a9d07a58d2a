#include "host_board.h"

host_board host;
const uint32_t board_flash_sectors = SECTORS, board_flash_sector_words = SECTOR_WORDS;

void host_reset(uint8_t fill) {
    uint32_t random = host.random ? host.random : 1;
    host = (host_board){.millis = 0xFFFFF000, .random = random};
    memset(host.flash, fill, sizeof host.flash);
}

uint32_t host_random(void) {
    host.random ^= host.random << 13;
    host.random ^= host.random >> 17;
    return host.random ^= host.random << 5;
}

static void append(host_buffer *buffer, const void *bytes, size_t count) {
    if (buffer->start == buffer->end) buffer->start = buffer->end = 0;
    assert(buffer->end + count < sizeof buffer->bytes);
    memcpy(buffer->bytes + buffer->end, bytes, count);
    buffer->end += count;
}

void host_send(board_line line, const void *bytes, size_t count) {
    append(&host.incoming[line], bytes, count);
}

const char *host_take(board_line line, size_t *count) {
    host_buffer *buffer = &host.outgoing[line];
    if (count) *count = buffer->end;
    buffer->bytes[buffer->end] = '\0';
    buffer->end = 0;
    return buffer->bytes;
}

uint32_t board_millis(void) { return host.millis; }
void board_feed_watchdog(void) { host.feedings++; }
const char *board_reset_cause(void) { return "watchdog"; }

int board_read(board_line line) {
    host_buffer *buffer = &host.incoming[line];
    return buffer->start == buffer->end ? -1 : (uint8_t)buffer->bytes[buffer->start++];
}

void board_write(board_line line, const void *bytes, size_t count) {
    append(&host.outgoing[line], bytes, count);
}

void board_hold_modem_in_reset(bool is_held) {
    host.modem_resets += is_held && !host.is_modem_held;
    host.is_modem_held = is_held;
}

uint32_t board_flash_read(uint32_t word) {
    assert(word < SECTORS * SECTOR_WORDS);
    return host.flash[word];
}

static bool is_cut(void) { return host.writes_until_cut && --host.writes_until_cut == 0; }

static uint32_t finished_bits(void) {
    uint32_t bits = 0;
    for (int bit = 0; bit < 32; bit++) bits = bits << 1 | (host_random() % 100 < host.finished_share);
    return bits;
}

void board_flash_program(uint32_t word, uint32_t value) {
    assert(board_flash_read(word) == 0xFFFFFFFF);
    bool cut = is_cut();
    host.flash[word] = cut ? value | ~finished_bits() : value;
    if (cut) longjmp(host.power_cut, 1);
}

void board_flash_erase(uint32_t sector) {
    assert(sector < SECTORS);
    bool cut = is_cut(), is_by_word = host_random() % 2;
    for (uint32_t *word = &host.flash[sector * SECTOR_WORDS], i = 0; i < SECTOR_WORDS; i++) {
        uint32_t bits = cut ? finished_bits() : 0xFFFFFFFF;
        word[i] |= is_by_word ? -(bits & 1) : bits;
    }
    if (cut) longjmp(host.power_cut, 1);
}
