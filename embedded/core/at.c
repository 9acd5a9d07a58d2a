#include "at.h"

#include <string.h>

bool at_feed(at_line *line, char byte) {
    bool is_prompt = byte == '>' && line->length == 0;
    bool is_end = byte == '\r' || byte == '\n';
    bool is_padding = byte == '\0' || (byte == ' ' && line->length == 0);
    if (!is_end && !is_padding && line->length < sizeof line->text - 1)
        line->text[line->length++] = byte;
    if (!is_prompt && !(is_end && line->length)) return false;
    line->text[line->length] = '\0';
    line->length = 0;
    return true;
}

static int separated(const char *text, const char *prefix, const char *separators,
                     int32_t *numbers, int most) {
    if (strncmp(text, prefix, strlen(prefix)) != 0) return -1;
    text += strlen(prefix);
    int count = 0;
    while (count < most) {
        text += strspn(text, " \"");
        bool is_negative = *text == '-';
        text += is_negative;
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 9) break;
        int32_t value = 0;
        while (digits--) value = 10 * value + (*text++ - '0');
        numbers[count++] = is_negative ? -value : value;
        if (*text == '\0' || !strchr(separators, *text++)) break;
    }
    return count;
}

int at_numbers(const char *text, const char *prefix, int32_t *numbers, int most) {
    return separated(text, prefix, ",", numbers, most);
}

uint32_t at_network_time(const char *text) {
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, PARTS };
    /* A modem that was never told the time reports 1970 or 1980. */
    static const int32_t least[PARTS] = {2024, 1, 1, 0, 0, 0}, most[PARTS] = {2099, 12, 31, 23, 59, 60};
    static const int32_t days_before[12] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    int32_t part[PARTS];
    if (separated(text, "+QLTS:", "/,:", part, PARTS) != PARTS) return 0;
    for (int i = 0; i < PARTS; i++)
        if (part[i] < least[i] || part[i] > most[i]) return 0;
    int32_t leap_days = (part[YEAR] - 1969 + (part[MONTH] > 2)) / 4;
    int32_t days = (part[YEAR] - 1970) * 365 + leap_days + days_before[part[MONTH] - 1] + part[DAY] - 1;
    return (uint32_t)days * 86400 + (uint32_t)(part[HOUR] * 3600 + part[MINUTE] * 60 + part[SECOND]);
}
