/* The queue has sectors 8 to 11: the upper half of a 1 MB part. The supply must be over 2.7 V. */
#include "board.h"
#include "stm32f4.h"

#define FLASH_ACR REGISTER(0x40023C00)
#define FLASH_KEYR REGISTER(0x40023C04)
#define FLASH_SR REGISTER(0x40023C0C)
#define FLASH_CR REGISTER(0x40023C10)

enum { QUEUE_ADDRESS = 0x08080000, FIRST_SECTOR = 8 };
enum { PROGRAM = 1 << 0, ERASE_SECTOR = 1 << 1, WHOLE_WORDS = 2 << 8, START = 1 << 16 };
enum { BUSY = 1 << 16, ERROR_FLAGS = 0xF3, DATA_CACHE = 1 << 10, RESET_DATA_CACHE = 1 << 12 };
static const uint32_t LOCK = 1u << 31;

const uint32_t board_flash_sectors = 4, board_flash_sector_words = 128 * 1024 / 4;

static void begin(uint32_t operation) {
    if (FLASH_CR & LOCK) {
        FLASH_KEYR = 0x45670123;
        FLASH_KEYR = 0xCDEF89AB;
    }
    FLASH_SR = ERROR_FLAGS;
    FLASH_CR = operation | WHOLE_WORDS;
}

/* Errors are not looked at: the queue reads back what it writes. */
static void finish(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH_SR & BUSY) {}
    FLASH_CR = LOCK;
    uint32_t access = FLASH_ACR; /* The data cache may still hold the old words. */
    FLASH_ACR = access & ~(uint32_t)DATA_CACHE;
    FLASH_ACR = (access & ~(uint32_t)DATA_CACHE) | RESET_DATA_CACHE;
    FLASH_ACR = access & ~(uint32_t)DATA_CACHE;
    FLASH_ACR = access;
}

uint32_t board_flash_read(uint32_t word) { return REGISTER(QUEUE_ADDRESS + 4 * word); }

void board_flash_program(uint32_t word, uint32_t value) {
    begin(PROGRAM);
    REGISTER(QUEUE_ADDRESS + 4 * word) = value;
    finish();
}

void board_flash_erase(uint32_t sector) {
    begin(ERASE_SECTOR | (FIRST_SECTOR + sector) << 3);
    FLASH_CR |= START;
    finish();
}
