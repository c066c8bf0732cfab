#include "tool/sieve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "core/stored.h"
#include "expr/expr.h"

enum { MOST_SAMPLES = 4096 };

/* How often records that nothing has chosen may be refused. */
static const double false_alarms = 1e-6;

struct tu_sieve {
    const tu_expr *test;
    const tu_expr *probe; /* NULL unless that draws. */
    int64_t tested;
    double samples[MOST_SAMPLES]; /* The first draw of each of the first records. */
};

tu_sieve *tu_sieve_new(const char *text)
{
    tu_sieve *sieve = tu_alloc(1, sizeof *sieve);
    if (!sieve || !(sieve->test = tu_expr_compile(text)))
        return NULL;
    return !tu_expr_draws(sieve->test) || (sieve->probe = tu_expr_compile("uniform([])")) ? sieve
                                                                                          : NULL;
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

/* Gives the environment its generator for the next record, which it marks as having been sieved. */
static bool draw(tu_sieve *sieve, const tu_call *call, tu_record *record, tu_expr_env *env)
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

typedef struct {
    const tu_call *call;
    tu_record *record;
} names;

/* -f chooses what is split and written, so it stands in only for a main field that is missing. */
static const tu_field *find_x(const names *in)
{
    const tu_field *main_field = tu_record_main(in->record);
    if (main_field)
        return main_field;
    tu_words chosen;
    if (!tu_call_fields(in->call, in->record, &chosen))
        return NULL;
    if (chosen.count > 1)
        return tu_fail_null("x cannot stand for the %zu fields of -f; use their names",
                            chosen.count);
    return tu_record_field(in->record, chosen.items[0]);
}

/* A field that the test reads must still be there for what follows. */
static tu_tensor *lasting(tu_record *record, const tu_field *field)
{
    if (field && tu_is_read_once(field->tensor) &&
        !tu_record_set(record, field->name, tu_seekable(field->tensor)))
        return NULL;
    return field ? field->tensor : NULL;
}

static tu_tensor *look_up(void *context, const char *name)
{
    const names *in = context;
    if (strcmp(name, "x") == 0)
        return lasting(in->record, find_x(in));
    if (tu_record_get(in->record, name))
        return lasting(in->record, tu_record_field(in->record, name));
    tu_tensor *param = tu_call_param(in->call, name);
    return param ? param : tu_record_need(in->record, name);
}

static bool get_sparse(void *context, const char *name, const tu_sparse **value)
{
    const names *in = context;
    const tu_record *holder = tu_sparse_holder(in->call, in->record, name);
    return !holder || (*value = tu_record_sparse(holder, name));
}

bool tu_sieve_test(tu_sieve *sieve, const tu_call *call, tu_record *record, bool *passes)
{
    TU_SCOPE;
    tu_expr_env env = {look_up, .context = &(names){call, record}, .get_sparse = get_sparse};
    if (sieve->probe && !draw(sieve, call, record, &env))
        return false;
    tu_tensor *value = tu_expr_evaluate(sieve->test, &env);
    if (!value)
        return false;
    if (value->count != 1 || value->dtype == TU_TEXT)
        return tu_fail("one truth value is needed, not %s %s; any() and all() give one",
                       tu_dtype_name(value->dtype), TU_SHAPE_TEXT(&value->shape));
    if (!(value = tu_settled(value)))
        return false;
    *passes = tu_real_at(value, 0) != 0 || tu_imaginary_at(value, 0) != 0;
    return true;
}

bool tu_sieve_finish(tu_sieve *sieve)
{
    return !sieve->probe || sieve->tested >= MOST_SAMPLES || check_samples(sieve);
}
