/* All that the core needs from the hardware. */
#ifndef LOGGER_BOARD_H
#define LOGGER_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { LINE_PROBES, LINE_MODEM, LINE_COUNT } board_line;

/* Wraps after 49 days, so only differences mean anything. */
uint32_t board_millis(void);

/* The next byte received, or -1. */
int board_read(board_line line);
/* Returns once the last bit has left. */
void board_write(board_line line, const void *bytes, size_t count);

void board_hold_modem_in_reset(bool is_held);
void board_feed_watchdog(void);
const char *board_reset_cause(void);

/* The queue's flash: two or more equal sectors. Erasing sets bits; programming clears them. */
extern const uint32_t board_flash_sectors, board_flash_sector_words;
uint32_t board_flash_read(uint32_t word);
void board_flash_program(uint32_t word, uint32_t value);
void board_flash_erase(uint32_t sector);

#endif
