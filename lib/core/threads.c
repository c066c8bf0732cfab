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

typedef struct job {
    tu_task *task;
    void *context;
    tu_encoding encoding;
    const struct job *root; /* The outermost job that it is a part of. */
    share *shares;
    int share_count;
    atomic_llong failed_index; /* The count of tasks while none has failed. */
    tu_error error;
    int seats; /* How many more threads may join. */
    atomic_int helping;
    struct job *older; /* In the list of open jobs. */
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted;  /* For workers. */
    pthread_cond_t changed; /* For those who await their helpers. */
    pthread_cond_t returned;
    tu_errand *errand; /* Waiting for a worker. */
    job *open;
    atomic_ulong generation;
    atomic_int busy; /* Threads that are in a job. */
    atomic_int wanted;
    int serving;
    int started;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .changed = PTHREAD_COND_INITIALIZER,
          .returned = PTHREAD_COND_INITIALIZER};

static _Thread_local int own_number;      /* Of a worker, from 1. */
static _Thread_local const job *own_root; /* NULL outside a job. */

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

static void work_on(job *work)
{
    TU_ENCODING(work->encoding);
    const job *const outer = own_root;
    own_root = work->root;
    pool.busy += !outer;
    for (int i = 0; i < work->share_count; i++) {
        share *part = &work->shares[(own_number + i) % work->share_count];
        for (int64_t index = part->next++; index < tu_min(part->end, work->failed_index);
             index = part->next++) {
            if (!run_task(work->task, work->context, index))
                note_failure(work, index);
        }
    }
    pool.busy -= !outer;
    own_root = outer;
}

/* The functions from here to `serve` are called, and return, with the lock held. */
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

/* Works on an open job, if there is one. With a root, it must be a part of that. */
static bool help(const job *root)
{
    job *work = pool.open;
    while (work && (work->seats == 0 || (root && work->root != root)))
        work = work->older;
    if (!work)
        return false;
    work->seats--;
    work->helping++;
    pthread_mutex_unlock(&pool.lock);
    work_on(work);
    pthread_mutex_lock(&pool.lock);
    work->seats = 0;
    if (--work->helping == 0)
        pthread_cond_broadcast(&pool.changed);
    return true;
}

/* Until something is posted, or the helpers of a job, which may be NULL, have left. */
static void await_news(const job *work)
{
    const unsigned long seen = pool.generation;
    pthread_mutex_unlock(&pool.lock);
    for (int poll = 0;
         poll < POLLS_BEFORE_SLEEP && pool.generation == seen && (!work || work->helping > 0);
         poll++)
        sched_yield();
    pthread_mutex_lock(&pool.lock);
    while (pool.generation == seen && (!work || work->helping > 0))
        pthread_cond_wait(work ? &pool.changed : &pool.posted, &pool.lock);
}

static void *serve(void *unused)
{
    tu_use_c_locale();
    pthread_mutex_lock(&pool.lock);
    own_number = ++pool.serving;
    for (;;) {
        if (pool.errand)
            run_errand(pool.errand);
        else if (!help(NULL))
            await_news(NULL);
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

/* If a worker cannot be started, the others do its share. The lock is held. */
static void start_workers(int count)
{
    if (pool.started >= count)
        return;
    const sigset_t before = tu_signals_block();
    for (pthread_t thread; pool.started < count; pool.started++) {
        if (pthread_create(&thread, NULL, serve, NULL) != 0)
            break;
        send_elsewhere(thread);
        pthread_detach(thread);
    }
    tu_signals_restore(&before);
}

static void post(job *work)
{
    pthread_mutex_lock(&pool.lock);
    start_workers((int)tu_min(work->seats + tu_max(pool.busy - 1, 0), tu_threads() - 1));
    work->older = pool.open;
    pool.open = work;
    pool.generation++;
    pthread_cond_broadcast(&pool.posted);
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
}

/* Meanwhile it helps only with jobs inside its own: others may need a lock that it holds. */
static void await_helpers(job *work)
{
    pthread_mutex_lock(&pool.lock);
    job **link = &pool.open;
    while (*link != work)
        link = &(*link)->older;
    *link = work->older;
    while (work->helping > 0) {
        if (!help(work))
            await_news(work);
    }
    pthread_mutex_unlock(&pool.lock);
}

static void share_out(job *work, int64_t count)
{
    const int64_t each = tu_ceil_div(count, work->share_count);
    for (int i = 0; i < work->share_count; i++) {
        atomic_init(&work->shares[i].next, i * each);
        work->shares[i].end = tu_min((i + 1) * each, count);
    }
}

bool tu_parallel_for(int64_t count, tu_task *task, void *context)
{
    const int64_t seats =
        count <= 1 ? 0 : tu_min(count - 1, tu_threads() - (own_root ? pool.busy : 1));
    if (seats <= 0) {
        for (int64_t index = 0; index < count; index++) {
            if (!run_task(task, context, index))
                return false;
        }
        return true;
    }
    share shares[MOST_SHARES];
    job work = {task,
                context,
                tu_current_encoding(),
                own_root ? own_root : &work,
                shares,
                (int)tu_min(seats + 1, MOST_SHARES),
                count,
                .seats = (int)seats};
    share_out(&work, count);
    post(&work);
    work_on(&work);
    await_helpers(&work);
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
    const bool is_shared = tu_threads() > 1 && !own_root;
    pthread_mutex_lock(&pool.lock);
    start_workers(is_shared);
    if (is_shared && !pool.errand) {
        pool.errand = errand;
        pool.generation++;
        pthread_cond_signal(&pool.posted);
    } else {
        run_errand(errand);
    }
    pthread_mutex_unlock(&pool.lock);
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
