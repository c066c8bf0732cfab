#include "run/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *tool; /* NULL while it is off. */
    bool is_forced;
    bool is_terminal;
    atomic_bool is_showing;
    double started;
    double due;
} line;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void tu_progress_enable(const char *tool, bool forced)
{
    line.is_forced = forced;
    line.is_terminal = isatty(STDERR_FILENO);
    line.tool = forced || line.is_terminal ? tool : NULL;
    line.started = now();
    line.due = line.started + (forced ? 0 : 1);
}

bool tu_progress_is_due(void)
{
    return line.tool && now() >= line.due;
}

void tu_progress_show(const tu_progress *progress)
{
    const double elapsed = now() - line.started;
    char estimate[48] = "";
    if (progress->fraction > 0 && progress->fraction < 1)
        snprintf(estimate, sizeof estimate, ", %.0f%%, %.0f s left", 100 * progress->fraction,
                 elapsed * (1 / progress->fraction - 1));
    fprintf(stderr, "%s%s: %" PRId64 " record%s in %.1f s%s%s%s%s", line.is_terminal ? "\r" : "",
            line.tool, progress->records, progress->records == 1 ? "" : "s", elapsed, estimate,
            *progress->note ? ", " : "", progress->note, line.is_terminal ? "\033[K" : "\n");
    line.is_showing = line.is_terminal;
    line.due = now() + (line.is_terminal ? 0.2 : 2);
}

void tu_progress_end(const tu_progress *progress)
{
    if (!line.is_forced) {
        tu_progress_erase();
        return;
    }
    tu_progress_show(progress);
    if (atomic_exchange(&line.is_showing, false))
        fputc('\n', stderr);
}

void tu_progress_erase(void)
{
    if (atomic_exchange(&line.is_showing, false))
        fputs("\r\033[K", stderr);
}
