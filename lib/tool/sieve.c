#include "tool/sieve.h"

#include <math.h>
#include <stdlib.h>

#include "core/element.h"

enum { MOST_SAMPLES = 4096 };

/* How often records that nothing has chosen may be refused. */
static const double false_alarms = 1e-6;

struct tu_sieve {
    const tu_expr *probe;
    int64_t tested;
    double samples[MOST_SAMPLES]; /* The first draw of each of the first records. */
};

tu_sieve *tu_sieve_new(void)
{
    tu_sieve *sieve = tu_alloc(1, sizeof *sieve);
    return sieve && (sieve->probe = tu_expr_compile("uniform([])")) ? sieve : NULL;
}

static int compare_samples(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The chance that n uniform draws leave a gap of g in 0...1 is at most (n + 1)(1 - g)^n. Records
 * with one key count once. */
static bool check_samples(tu_sieve *sieve)
{
    qsort(sieve->samples, (size_t)sieve->tested, sizeof(double), compare_samples);
    double previous = 0;
    double gap = 0;
    double different = 0;
    for (int64_t i = 0; i < sieve->tested; i++) {
        gap = fmax(gap, sieve->samples[i] - previous);
        different += sieve->samples[i] > previous;
        previous = sieve->samples[i];
    }
    return (different + 1) * pow(1 - fmax(gap, 1 - previous), different) >= false_alarms ||
           tu_fail_usage("these records were chosen by the same draws before, so the choice would "
                         "not be random; give another --seed or --salt");
}

bool tu_sieve_draw(tu_sieve *sieve, const tu_call *call, tu_record *record, tu_expr_env *env)
{
    tu_call drawing = *call;
    drawing.position = sieve->tested++;
    const tu_random random = tu_call_random(&drawing, record);
    env->random = tu_random_fork(&random, record->from.sieves++);
    env->counts_draws = true;
    if (sieve->tested > MOST_SAMPLES)
        return true;
    const tu_tensor *sample = tu_expr_evaluate(sieve->probe, env);
    if (!sample)
        return false;
    sieve->samples[drawing.position] = tu_real_at(sample, 0);
    return sieve->tested < MOST_SAMPLES || check_samples(sieve);
}

bool tu_sieve_finish(tu_sieve *sieve)
{
    return sieve->tested >= MOST_SAMPLES || check_samples(sieve);
}
