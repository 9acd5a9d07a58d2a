/* The sectors are a ring of slots. A slot is a reading, its CRC, and a word that is cleared to say
 * that this reading and all before it are acknowledged. No word is programmed twice. */
#include "store.h"

#include <string.h>

#include "board.h"

enum {
    READING_WORDS = sizeof(reading) / sizeof(uint32_t),
    CRC_WORD = READING_WORDS,
    MARK_WORD,
    SLOT_WORDS
};
static const uint32_t ERASED = 0xFFFFFFFF;

static uint32_t sector_slots(void) { return board_flash_sector_words / SLOT_WORDS; }
static uint32_t slot_count(void) { return sector_slots() * board_flash_sectors; }
static uint32_t after(uint32_t slot) { return (slot + 1) % slot_count(); }

static uint32_t place(uint32_t slot, uint32_t word) {
    return slot / sector_slots() * board_flash_sector_words + slot % sector_slots() * SLOT_WORDS + word;
}

/* CRC-32, less its top bit, so that an erased word is never a valid one. */
static uint32_t crc(const uint32_t words[READING_WORDS]) {
    uint32_t value = ERASED;
    for (int i = 0; i < READING_WORDS; i++) {
        value ^= words[i];
        for (int bit = 0; bit < 32; bit++) value = (value >> 1) ^ (value & 1 ? 0xEDB88320 : 0);
    }
    return ~value & 0x7FFFFFFF;
}

static bool load(uint32_t slot, reading *found) {
    uint32_t words[READING_WORDS], stored = board_flash_read(place(slot, CRC_WORD));
    if (stored == ERASED) return false;
    for (uint32_t i = 0; i < READING_WORDS; i++) words[i] = board_flash_read(place(slot, i));
    memcpy(found, words, sizeof words);
    return found->sequence != 0 && crc(words) == stored;
}

static bool is_waiting(const store *self, uint32_t slot, reading *found) {
    return load(slot, found) && found->sequence > self->acknowledged_sequence;
}

static bool is_blank(uint32_t slot) {
    for (uint32_t i = 0; i < SLOT_WORDS; i++)
        if (board_flash_read(place(slot, i)) != ERASED) return false;
    return true;
}

void store_open(store *self) {
    *self = (store){0};
    uint32_t first_sequence = ERASED;
    reading found;
    for (uint32_t slot = 0; slot < slot_count(); slot++) {
        if (!load(slot, &found)) continue;
        if (found.sequence > self->last_sequence) {
            self->last_sequence = found.sequence;
            self->head = after(slot);
        }
        if (found.sequence < first_sequence) {
            first_sequence = found.sequence;
            self->tail = slot;
        }
        if (board_flash_read(place(slot, MARK_WORD)) != ERASED &&
            found.sequence > self->acknowledged_sequence)
            self->acknowledged_sequence = found.sequence;
    }
    store_peek(self, &found);
}

/* A sector is erased on entry even if it looks blank, because a cut erase can look so. */
static bool enter_sector(store *self) {
    reading found;
    for (uint32_t slot = self->head; slot < self->head + sector_slots(); slot++)
        if (is_waiting(self, slot, &found) ||
            (load(slot, &found) && found.sequence == self->last_sequence))
            return false;
    board_flash_erase(self->head / sector_slots());
    return true;
}

bool store_push(store *self, reading *added) {
    uint32_t words[READING_WORDS];
    reading found;
    added->sequence = self->last_sequence + 1;
    memcpy(words, added, sizeof words);
    store_peek(self, &found); /* Moves the tail out of any sector that may be erased. */
    /* Slots that were cut short, or are worn out, are passed over. */
    for (uint32_t tries = 0; tries <= sector_slots(); tries++) {
        if (self->head % sector_slots() == 0 && !enter_sector(self)) break;
        uint32_t slot = self->head;
        self->head = after(slot);
        if (!is_blank(slot)) continue;
        for (uint32_t i = 0; i < READING_WORDS; i++) board_flash_program(place(slot, i), words[i]);
        board_flash_program(place(slot, CRC_WORD), crc(words));
        if (!load(slot, &found)) continue;
        if (store_count(self) == 0) self->tail = slot;
        self->last_sequence++;
        return true;
    }
    return false;
}

bool store_peek(store *self, reading *oldest) {
    if (store_count(self) == 0) return false;
    uint32_t tries = slot_count();
    for (; tries && !is_waiting(self, self->tail, oldest); tries--) self->tail = after(self->tail);
    /* The last mark may have gone with its sector. */
    self->acknowledged_sequence = tries ? oldest->sequence - 1 : self->last_sequence;
    return tries != 0;
}

void store_acknowledge(store *self) {
    reading oldest;
    if (!store_peek(self, &oldest)) return;
    board_flash_program(place(self->tail, MARK_WORD), 0);
    self->acknowledged_sequence = oldest.sequence;
}
