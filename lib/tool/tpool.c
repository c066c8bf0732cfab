#include "call/axis_fields.h"
#include "call/options.h"
#include "op/pool/pool.h"
#include "tool/registry.h"
#include "tool/window_options.h"

typedef struct {
    enum { MAX, AVG } kind;
    tu_pool_options pool;
    tu_ints window;
    tu_window_options sliding;
} tpool;

#define AT(member) offsetof(tpool, member)

static const tu_option arguments[] = {
    {"KIND", TU_OPTION_CHOICE, AT(kind), "max|avg", "The maximum of each window, or its mean."},
    {0},
};

static const tu_option options[] = {
    {"window", TU_OPTION_INTS, AT(window), "W[,W...]", "The window's size on each spatial axis."},
    {"global", TU_OPTION_FLAG, AT(pool.is_global), NULL,
     "Pool over the whole of the spatial axes, and remove them."},
    {"stride", TU_OPTION_INTS, AT(sliding.stride), "S[,S...]",
     "The step from one window to the next. Default: the window."},
    TU_WINDOW_OPTIONS(AT(sliding)),
    {0},
};

static const tu_example examples[] = {
    {"Halve a photograph", "tpool avg --window 2 photos/cat.png |\n"
                           "    tcast u8 --round nearest -o small.png"},
    {"Dilate a picture with a square", "tpool max --window 5 --stride 1 --pad same \\\n"
                                       "    photos/camera.png -o dilated.png"},
    {"Find the mean of each colour", "tpool avg --global photos/cat.png -o mean.csv"},
    {"Take a moving average along each row",
     "tpool avg --window 3 --stride 1 --layout nw kernels/gaussian5.csv"},
    {0},
};

static bool check_global(const tu_stage *stage)
{
    static const char *const sliding[] = {"window", "stride", "pad", "round"};
    for (size_t i = 0; i < TU_COUNT(sliding); i++) {
        if (tu_stage_has(stage, sliding[i]))
            return tu_fail_usage("--global takes no --%s", sliding[i]);
    }
    return true;
}

static bool setup(tu_stage *stage)
{
    tpool *self = stage->state;
    tu_pool_options *pool = &self->pool;
    if (!tu_window_options_setup(&self->sliding))
        return false;
    if (self->window.count > TU_MAX_SPATIAL)
        return tu_fail_usage("--window has at most %d values, not %zu", TU_MAX_SPATIAL,
                             self->window.count);
    pool->is_mean = self->kind == AVG;
    pool->layout = self->sliding.axes;
    pool->spatial_count = self->window.count > 1 ? (int)self->window.count : 2;
    if (pool->layout)
        pool->spatial_count = pool->layout->spatial_count;
    if (pool->is_global)
        return check_global(stage);
    if (self->window.count == 0)
        return tu_fail_usage("--window W or --global is needed; see tpool --help");
    if (self->sliding.stride.count == 0)
        self->sliding.stride = self->window;
    return tu_ints_per_axis(&self->window, "--window", pool->spatial_count, 1, pool->window) &&
           tu_window_options_spec(&self->sliding, pool->spatial_count, &pool->spec);
}

static tu_tensor *pool_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    (void)record;
    const tu_pool_options *pool = &((const tpool *)call->state)->pool;
    tu_tensor *y = tu_pool(field->tensor, pool);
    return pool->is_global ? y
                           : tu_tell_windows(call, field, y, pool->layout, pool->spatial_count,
                                             &pool->spec, false);
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, pool_field);
}

const tu_tool tu_tpool_tool = {
    .name = "tpool",
    .summary = "take the maximum or mean of sliding windows",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tpool),
    .setup = setup,
    .hooks = {.map = map, .has_gradient = true},
};
