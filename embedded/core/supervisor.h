/* Feeds the watchdog only while every task keeps reporting. */
#ifndef LOGGER_SUPERVISOR_H
#define LOGGER_SUPERVISOR_H

typedef enum { TASK_SAMPLER, TASK_UPLINK, TASK_COUNT } supervised_task;

void supervisor_report(supervised_task task);
void supervisor_step(void);

#endif
