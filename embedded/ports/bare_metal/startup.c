/* From reset to main. */
#include <string.h>

#include "stm32f4.h"

extern char data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);
void SysTick_Handler(void);

void Reset_Handler(void) {
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
}

/* The watchdog ends this, and so the fault shows in the next reset cause. */
void Fault_Handler(void) {
    for (;;) __asm__ volatile("wfi");
}

enum { SYSTICK = 15, FIRST_IRQ = 16 };

__attribute__((section(".vectors"), used)) static const union {
    char *stack;
    void (*handler)(void);
} vectors[] = {
    {.stack = stack_top},
    {.handler = Reset_Handler},
    {.handler = Fault_Handler}, /* NMI */
    {.handler = Fault_Handler}, /* HardFault, which the other faults become. */
    [SYSTICK] = {.handler = SysTick_Handler},
    [FIRST_IRQ + 38] = {.handler = USART2_IRQHandler},
    [FIRST_IRQ + 39] = {.handler = USART3_IRQHandler},
};
