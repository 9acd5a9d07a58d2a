/* The logger without an operating system: one loop steps every task. */
#include "board.h"
#include "sampler.h"
#include "stm32f4.h"
#include "supervisor.h"
#include "uplink.h"

#ifndef CORE_HERTZ
#define CORE_HERTZ 16000000 /* The internal oscillator, which every board has. */
#endif

static volatile uint32_t milliseconds;

void SysTick_Handler(void) { milliseconds++; }
uint32_t board_millis(void) { return milliseconds; }

static void start_ticking(void) {
    enum { CONTROL = 0, RELOAD = 4, ENABLE_WITH_INTERRUPT_ON_CORE_CLOCK = 7 };
    const uint32_t systick = 0xE000E010;
    REGISTER(systick + RELOAD) = CORE_HERTZ / 1000 - 1;
    REGISTER(systick + CONTROL) = ENABLE_WITH_INTERRUPT_ON_CORE_CLOCK;
}

int main(void) {
    static sampler probes;
    static uplink sender;
    start_ticking();
    stm32f4_start(&site, CORE_HERTZ);
    uplink_start(&sender, &site);
    sampler_start(&probes, &site);
    for (;;) {
        reading taken;
        if (sampler_step(&probes, &taken)) uplink_accept(&sender, &taken);
        supervisor_report(TASK_SAMPLER);
        uplink_step(&sender);
        supervisor_report(TASK_UPLINK);
        supervisor_step();
        __asm__ volatile("wfi");
    }
}
