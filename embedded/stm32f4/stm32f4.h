/* The STM32F405/407 drivers that both ports share. They use registers alone (ST's RM0090). */
#ifndef LOGGER_STM32F4_H
#define LOGGER_STM32F4_H

#include "settings.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Starts the watchdog, which cannot be stopped again, and both serial lines. */
void stm32f4_start(const logger_settings *settings, uint32_t core_hertz);

void USART2_IRQHandler(void);
void USART3_IRQHandler(void);

#endif
