#ifndef LOGGER_FREERTOS_H
#define LOGGER_FREERTOS_H

#include <stdint.h>

/* Call once before the scheduler starts, with SystemCoreClock. */
void logger_create_tasks(uint32_t core_hertz);

#endif
