#include "supervisor.h"

#include "board.h"

/* A flag for each task, so that no two tasks write one word. */
static volatile bool has_reported[TASK_COUNT];

void supervisor_report(supervised_task task) { has_reported[task] = true; }

void supervisor_step(void) {
    for (int task = 0; task < TASK_COUNT; task++)
        if (!has_reported[task]) return;
    for (int task = 0; task < TASK_COUNT; task++) has_reported[task] = false;
    board_feed_watchdog();
}
