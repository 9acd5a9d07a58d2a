/* QEMU's flash cannot be written. Its RAM goes on past the chip's, and outlasts a reset. */
#include "board.h"
#include "stm32f4.h"

const uint32_t board_flash_sectors = 4, board_flash_sector_words = 4096;

#define WORD(index) REGISTER(0x20020000 + 4 * (index))

uint32_t board_flash_read(uint32_t word) { return WORD(word); }
void board_flash_program(uint32_t word, uint32_t value) { WORD(word) &= value; }

void board_flash_erase(uint32_t sector) {
    for (uint32_t i = 0; i < board_flash_sector_words; i++)
        WORD(sector * board_flash_sector_words + i) = 0xFFFFFFFF;
}
