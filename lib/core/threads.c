#include "core/threads.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/c_locale.h"
#include "core/encoding.h"
#include "core/interrupt.h"
#include "core/scope.h"

/* Waking a sleeping thread costs more than many a small job, so waits begin by polling. */
enum { POLLS_BEFORE_SLEEP = 300, MOST_SHARES = 64 };

/* Each thread starts on a share of its own, and then helps with the others. So from one job to the
 * next it meets the same part of the data, which is still in its caches. */
typedef struct {
    _Alignas(64) atomic_llong next;
    int64_t end;
} share;

typedef struct {
    tu_task *task;
    void *context;
    tu_encoding encoding;
    share *shares;
    int share_count;
    atomic_llong failed_index; /* The count of tasks while none has failed. */
    tu_error error;
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t finished;
    pthread_cond_t returned;
    tu_errand *errand; /* Waiting for a worker. */
    job *current;
    int seats; /* How many more workers may join the current job. */
    atomic_ulong generation;
    atomic_int helping;
    atomic_bool taken;
    atomic_int wanted;
    atomic_int serving;
    int started;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER,
          .returned = PTHREAD_COND_INITIALIZER};

void tu_threads_set(int count)
{
    pool.wanted = count;
}

/* A container may see every CPU and still be given the time of only a few: "QUOTA PERIOD". */
static int64_t cpus_in_quota(void)
{
    char text[64] = "";
    const int fd = open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return TU_MAX_THREADS;
    const bool is_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    char *rest = text;
    const int64_t quota = strtoll(text, &rest, 10);
    const int64_t period = strtoll(rest, NULL, 10);
    return is_read && quota > 0 && period > 0 ? tu_ceil_div(quota, period) : TU_MAX_THREADS;
}

int tu_threads(void)
{
    if (pool.wanted == 0) {
        cpu_set_t allowed;
        const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
        const long count = known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
        pool.wanted = (int)tu_clamp(tu_min(count, cpus_in_quota()), 1, TU_MAX_THREADS);
    }
    return pool.wanted;
}

static bool run_task(tu_task *task, void *context, int64_t index)
{
    TU_SCOPE;
    return task(context, index);
}

static void note_failure(job *work, int64_t index)
{
    pthread_mutex_lock(&pool.lock);
    if (index < work->failed_index) {
        work->failed_index = index;
        work->error = *tu_last_error();
    }
    pthread_mutex_unlock(&pool.lock);
}

static void work_on(job *work, int thread)
{
    TU_ENCODING(work->encoding);
    for (int i = 0; i < work->share_count; i++) {
        share *part = &work->shares[(thread + i) % work->share_count];
        for (int64_t index; (index = part->next++) < tu_min(part->end, work->failed_index);) {
            if (!run_task(work->task, work->context, index))
                note_failure(work, index);
        }
    }
}

/* Called, and returns, with the lock held. */
static void run_errand(tu_errand *errand)
{
    if (pool.errand == errand)
        pool.errand = NULL;
    pthread_mutex_unlock(&pool.lock);
    if (!run_task(errand->task, errand->context, 0))
        errand->error = *tu_last_error();
    pthread_mutex_lock(&pool.lock);
    errand->is_running = false;
    pthread_cond_broadcast(&pool.returned);
}

static job *join_next_job(unsigned long *seen)
{
    for (int poll = 0; poll < POLLS_BEFORE_SLEEP && pool.generation == *seen; poll++)
        sched_yield();
    pthread_mutex_lock(&pool.lock);
    while (pool.generation == *seen)
        pthread_cond_wait(&pool.posted, &pool.lock);
    while (pool.errand)
        run_errand(pool.errand);
    *seen = pool.generation;
    job *work = pool.seats > 0 ? pool.current : NULL;
    if (work) {
        pool.seats--;
        pool.helping++;
    }
    pthread_mutex_unlock(&pool.lock);
    return work;
}

static void *serve(void *unused)
{
    const int thread = ++pool.serving;
    tu_use_c_locale();
    for (unsigned long seen = 0;;) {
        job *work = join_next_job(&seen);
        if (!work)
            continue;
        work_on(work, thread);
        pthread_mutex_lock(&pool.lock);
        if (--pool.helping == 0)
            pthread_cond_signal(&pool.finished);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* A new thread is often queued behind its maker for milliseconds while another CPU idles. Barring
 * it from this CPU for a moment moves it. */
static void send_elsewhere(pthread_t thread)
{
    cpu_set_t allowed;
    const int here = sched_getcpu();
    if (here < 0 || here >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)here, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

/* If a worker cannot be started, the others do its share. */
static void start_workers(int count)
{
    const sigset_t before = tu_signals_block();
    for (pthread_t thread; pool.started < count; pool.started++) {
        if (pthread_create(&thread, NULL, serve, NULL) != 0)
            break;
        send_elsewhere(thread);
        pthread_detach(thread);
    }
    tu_signals_restore(&before);
}

static void post(job *work, int helpers)
{
    if (pool.started < helpers)
        start_workers(helpers);
    pthread_mutex_lock(&pool.lock);
    pool.current = work;
    pool.seats = helpers;
    pool.generation++;
    pthread_cond_broadcast(&pool.posted);
    pthread_mutex_unlock(&pool.lock);
}

static void await_helpers(void)
{
    for (int poll = 0; poll < POLLS_BEFORE_SLEEP && pool.helping > 0; poll++)
        sched_yield();
    pthread_mutex_lock(&pool.lock);
    pool.seats = 0;
    while (pool.helping > 0)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

bool tu_parallel_for(int64_t count, tu_task *task, void *context)
{
    if (count <= 1 || tu_threads() == 1 || atomic_exchange(&pool.taken, true)) {
        for (int64_t index = 0; index < count; index++) {
            if (!run_task(task, context, index))
                return false;
        }
        return true;
    }
    const int threads = (int)tu_min(tu_threads(), count);
    share shares[MOST_SHARES];
    job work = {task, context, tu_current_encoding(), shares, (int)tu_min(threads, MOST_SHARES),
                count};
    const int64_t each = tu_ceil_div(count, work.share_count);
    for (int i = 0; i < work.share_count; i++) {
        atomic_init(&shares[i].next, i * each);
        shares[i].end = tu_min((i + 1) * each, count);
    }
    post(&work, threads - 1);
    work_on(&work, 0);
    await_helpers();
    pool.current = NULL;
    pool.taken = false;
    if (work.failed_index < count)
        *tu_last_error() = work.error;
    return work.failed_index == count;
}

void tu_errand_start(tu_errand *errand, tu_task *task, void *context)
{
    errand->task = task;
    errand->context = context;
    errand->is_running = true;
    /* Inside a parallel job, every worker has work already. */
    const bool is_shared = tu_threads() > 1 && !atomic_exchange(&pool.taken, true);
    if (is_shared && pool.started == 0)
        start_workers(1);
    pthread_mutex_lock(&pool.lock);
    if (is_shared && !pool.errand) {
        pool.errand = errand;
        pool.generation++;
        pthread_cond_signal(&pool.posted);
    } else {
        run_errand(errand);
    }
    pthread_mutex_unlock(&pool.lock);
    if (is_shared)
        pool.taken = false;
}

bool tu_errand_is_running(const tu_errand *errand)
{
    pthread_mutex_lock(&pool.lock);
    const bool is_running = errand->is_running;
    pthread_mutex_unlock(&pool.lock);
    return is_running;
}

bool tu_errand_wait(tu_errand *errand)
{
    if (!errand->task)
        return true;
    pthread_mutex_lock(&pool.lock);
    if (pool.errand == errand)
        run_errand(errand);
    while (errand->is_running)
        pthread_cond_wait(&pool.returned, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    errand->task = NULL;
    if (errand->error.kind == TU_ERROR_NONE)
        return true;
    *tu_last_error() = errand->error;
    errand->error.kind = TU_ERROR_NONE;
    return false;
}

typedef struct {
    int64_t count;
    int64_t grain;
    tu_range_task *task;
    void *context;
} range_job;

static bool run_range(void *context, int64_t index)
{
    const range_job *ranges = context;
    const int64_t begin = index * ranges->grain;
    const tu_range range = {begin, tu_min(begin + ranges->grain, ranges->count)};
    return ranges->task(ranges->context, range);
}

bool tu_parallel_ranges(int64_t count, int64_t grain, tu_range_task *task, void *context)
{
    range_job ranges = {count, tu_max(grain, 1), task, context};
    return tu_parallel_for(tu_ceil_div(count, ranges.grain), run_range, &ranges);
}
