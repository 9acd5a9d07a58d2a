/* Reading what a modem says. */
#ifndef LOGGER_AT_H
#define LOGGER_AT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char text[96];
    size_t length;
} at_line;

/* True when `line->text` is a whole line, or the prompt ">". Longer lines are cut. */
bool at_feed(at_line *line, char byte);
/* How many comma-separated integers follow `prefix`; -1 if the text starts otherwise. */
int at_numbers(const char *text, const char *prefix, int32_t *numbers, int most);
/* Unix seconds from `+QLTS: "2027/01/05,18:30:00+36,0"`, whose clock is GMT; else 0. */
uint32_t at_network_time(const char *text);

#endif
