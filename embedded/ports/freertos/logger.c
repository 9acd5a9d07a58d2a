/* The logger as three FreeRTOS tasks. Only the uplink touches flash, so nothing needs a lock. */
#include "logger.h"

#include "FreeRTOS.h"
#include "queue.h"
#include "task.h"

#include "board.h"
#include "sampler.h"
#include "stm32f4.h"
#include "supervisor.h"
#include "uplink.h"

enum { STACK_WORDS = 512, QUEUED_READINGS = 8 };
/* The sampler is above the uplink so that nothing opens a gap inside a Modbus frame. */
enum { UPLINK_PRIORITY = 1, SUPERVISOR_PRIORITY, SAMPLER_PRIORITY };

uint32_t board_millis(void) { return (uint32_t)xTaskGetTickCount() * portTICK_PERIOD_MS; }

static void sample(void *readings) {
    static sampler probes;
    sampler_start(&probes, &site);
    for (;;) {
        reading taken;
        if (sampler_step(&probes, &taken)) xQueueSend(readings, &taken, portMAX_DELAY);
        supervisor_report(TASK_SAMPLER);
        vTaskDelay(pdMS_TO_TICKS(2));
    }
}

static void store_and_send(void *readings) {
    static uplink sender;
    uplink_start(&sender, &site);
    for (;;) {
        reading taken;
        if (xQueueReceive(readings, &taken, pdMS_TO_TICKS(5))) uplink_accept(&sender, &taken);
        uplink_step(&sender);
        supervisor_report(TASK_UPLINK);
    }
}

static void supervise(void *unused) {
    (void)unused;
    for (;;) {
        supervisor_step();
        vTaskDelay(pdMS_TO_TICKS(500));
    }
}

void logger_create_tasks(uint32_t core_hertz) {
    /* If the heap is too small for a task, the watchdog is never fed. */
    stm32f4_start(&site, core_hertz);
    QueueHandle_t readings = xQueueCreate(QUEUED_READINGS, sizeof(reading));
    if (!readings) return;
    xTaskCreate(sample, "sampler", STACK_WORDS, readings, SAMPLER_PRIORITY, NULL);
    xTaskCreate(store_and_send, "uplink", STACK_WORDS, readings, UPLINK_PRIORITY, NULL);
    xTaskCreate(supervise, "supervisor", configMINIMAL_STACK_SIZE, NULL, SUPERVISOR_PRIORITY, NULL);
}
