#include "call/axis_fields.h"
#include "call/options.h"
#include "op/pool/pool.h"
#include "tool/registry.h"
#include "tool/window_options.h"

typedef struct {
    enum { MAX, AVG } kind;
    bool is_global;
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
    {"global", TU_OPTION_FLAG, AT(is_global), NULL,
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

/* How many spatial axes the lists are for; 0 if any number will do. */
static int listed_axes(const tpool *self)
{
    const int64_t longest =
        tu_max((int64_t)self->window.count,
               tu_max((int64_t)self->sliding.stride.count, (int64_t)self->sliding.before.count));
    return longest > 1 ? (int)longest : 0;
}

/* The layout may be NULL. */
static bool options_for(const tpool *self, const tu_axes *layout, tu_pool_options *pool)
{
    const int guessed = self->window.count > 1 ? (int)self->window.count : 2;
    const int axes = layout ? layout->spatial_count : guessed;
    *pool = (tu_pool_options){self->kind == AVG, self->is_global, layout, axes};
    return self->is_global || (tu_ints_per_axis(&self->window, "--window", axes, 1, pool->window) &&
                               tu_window_options_spec(&self->sliding, axes, &pool->spec));
}

static bool setup(tu_stage *stage)
{
    tpool *self = stage->state;
    if (!tu_window_options_setup(&self->sliding))
        return false;
    if (self->window.count > TU_MAX_SPATIAL)
        return tu_fail_usage("--window has at most %d values, not %zu", TU_MAX_SPATIAL,
                             self->window.count);
    if (self->is_global)
        return check_global(stage);
    if (self->window.count == 0)
        return tu_fail_usage("--window W or --global is needed; see tpool --help");
    if (self->sliding.stride.count == 0)
        self->sliding.stride = self->window;
    const tu_axes listed = {.spatial_count = (int)tu_max(listed_axes(self), 1)};
    const bool is_open = !self->sliding.axes && self->window.count == 1;
    return options_for(self, is_open ? &listed : self->sliding.axes, &(tu_pool_options){0});
}

/* The call on one field. */
typedef struct {
    tu_pool_options options;
    tu_own_layout own;
} resolved;

static bool resolve(const tu_call *call, const tu_record *record, const tu_field *field,
                    resolved *to)
{
    const tpool *self = call->state;
    const tu_axes *layout = tu_window_layout(&self->sliding, call, record, field, &to->own);
    const int listed = listed_axes(self);
    if (*to->own.letters && layout->spatial_count == 0 && listed == 0)
        return tu_fail("the layout '%s' lacks d, h or w; name the axes to pool with --layout",
                       to->own.letters);
    if (*to->own.letters && listed > 0 && listed != layout->spatial_count)
        return tu_refuse_layout(&to->own, "the window", listed);
    return options_for(self, layout, &to->options);
}

static tu_tensor *pool_field(const tu_call *call, const tu_record *record, const tu_field *field)
{
    resolved own;
    if (!resolve(call, record, field, &own))
        return NULL;
    const tu_pool_options *pool = &own.options;
    tu_tensor *y = tu_may_go_in_tiles(call, field)
                       ? tu_pool_large(field->tensor, pool)
                       : tu_pool_slab(tu_settled(field->tensor), pool, call->slab);
    if (!y || !call->axes)
        return y;
    const tu_tensor whole = tu_whole_input(call, field);
    tu_halo halo;
    if (!tu_pool_halo(&whole, pool, &halo))
        return NULL;
    if (!pool->is_global)
        return tu_tell_halo(call, field, y, pool->layout, pool->spatial_count, &halo);
    const tu_space old = tu_field_space(call, field);
    const tu_space left = tu_space_reduced(&old, halo.uncut);
    return tu_tell_space(call, field, y, &left);
}

static bool map(const tu_call *call, tu_record *record)
{
    return tu_map_fields(call, record, pool_field);
}

static bool find_halo(const tu_call *call, const tu_record *record, const tu_field *field,
                      tu_halo *halo)
{
    resolved pool;
    return field && resolve(call, record, field, &pool) &&
           tu_pool_halo(field->tensor, &pool.options, halo);
}

static bool plan_slabs(const tu_call *call, const tu_record *record, const tu_field *field,
                       tu_cuts *cuts)
{
    tu_halo halo;
    if (!find_halo(call, record, field, &halo))
        return false;
    *cuts = tu_plan_halo(&halo).cuts;
    return true;
}

static bool input_needed(const tu_call *call, const tu_record *record, tu_slab *slab)
{
    tu_halo halo;
    if (!find_halo(call, record, tu_cut_field(call, record), &halo))
        return false;
    slab->input = tu_halo_input(&halo, &slab->output);
    return true;
}

const tu_tool tu_tpool_tool = {
    .name = "tpool",
    .summary = "take the maximum or mean of sliding windows",
    .arguments = arguments,
    .options = options,
    .examples = examples,
    .state_size = sizeof(tpool),
    .setup = setup,
    .hooks = {.map = map,
              .plan_slabs = plan_slabs,
              .input_needed = input_needed,
              .takes_stored = true,
              .has_gradient = true},
};
