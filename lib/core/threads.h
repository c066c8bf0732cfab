/* The one thread pool. How work is cut into tasks must never depend on the number of threads,
 * and sums across tasks are taken in task order: that keeps output bytes the same for any -j. */
#ifndef TU_CORE_THREADS_H
#define TU_CORE_THREADS_H

#include "core/error.h"
#include "core/util.h"

enum { TU_MAX_THREADS = 1024 };

/* 0 means as many as the CPUs that the process may use. */
void tu_threads_set(int count);
int tu_threads(void);

/* Runs task(context, i) for each i below count, each in a scope of its own. On failure, later
 * tasks may be left out, and the error is that of the lowest i. A call from inside a task is shared
 * only with threads that have run out of work. */
typedef bool tu_task(void *context, int64_t index);
bool tu_parallel_for(int64_t count, tu_task *task, void *context);

/* The same over [0, count) in consecutive ranges of `grain` items. */
typedef bool tu_range_task(void *context, tu_range range);
bool tu_parallel_ranges(int64_t count, int64_t grain, tu_range_task *task, void *context);

/* One task that a worker does while its caller goes on, such as writing a result. Zeroed, it is
 * idle. It must stay where it is until it has been waited for. */
typedef struct {
    tu_task *task;
    void *context;
    bool is_running;
    tu_error error;
} tu_errand;

/* Starts task(context, 0) on an idle errand; on this thread, if there is no other. */
void tu_errand_start(tu_errand *errand, tu_task *task, void *context);

bool tu_errand_is_running(const tu_errand *errand);

/* Returns how the last task went, and leaves the errand idle. */
bool tu_errand_wait(tu_errand *errand);

#endif
