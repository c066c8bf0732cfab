#include "op/gpu/plan.h"

#include <math.h>

#include "op/conv/filter.h"
#include "op/gpu/memory.h"

/* The kernels count in 32 bits. */
static const double most_elements = 1 << 30;
static const int64_t longest_span = 1 << 29;

/* Of an H200. Only their ratio matters, and that is much the same on other GPUs. */
static const double bytes_per_second = 3.2e12;
static const double flops_per_second = 38e12;

/* An axis without its stride and dilation (see tu_cuda_lattice): `outputs` for each residue, under
 * `taps` for each phase. */
typedef struct {
    int64_t stride;
    int64_t dilation;
    int64_t period;
    int64_t gap;
    int64_t phases;
    int64_t residues;
    int64_t taps;
    int64_t outputs;
    int64_t zeros; /* At both ends. A single tile can wrap around into them. */
} plain_axis;

typedef struct {
    int64_t length;
    int64_t advance;
    int64_t tiles;
} cut;

typedef struct {
    const tu_conv_problem *problem;
    bool is_trained;
    plain_axis axes[TU_CUDA_AXES];
    cut trial[TU_CUDA_AXES];
    cut best[TU_CUDA_AXES];
    double least_cost;
} search;

tu_divisor tu_divisor_of(int64_t value)
{
    uint32_t shift = 0;
    while ((int64_t)1 << shift < value)
        shift++;
    const uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)value;
    return (tu_divisor){(uint32_t)value, (uint32_t)((excess << 32) / (uint64_t)value + 1), shift};
}

static plain_axis simplify(tu_conv_axis axis, tu_border border)
{
    if (axis.window == 1)
        axis.dilation = axis.output == 1 ? 1 : axis.stride;
    if (axis.output == 1)
        axis.stride = axis.dilation;
    plain_axis plain = {axis.stride, axis.dilation, tu_conv_tap_period(&axis),
                        tu_conv_tap_gap(&axis)};
    plain.phases = tu_min(plain.period, axis.window);
    plain.residues = tu_min(plain.gap, axis.output);
    plain.taps = tu_ceil_div(axis.window, plain.period);
    plain.outputs = tu_ceil_div(axis.output, plain.gap);
    const int64_t after = axis.start + tu_conv_span(&axis, axis.output) - axis.present.end;
    if (border == TU_BORDER_ZERO && axis.stride == axis.dilation)
        plain.zeros = tu_max(tu_min(axis.present.begin - axis.start, after), 0) / axis.stride;
    return plain;
}

static cut cut_of(const plain_axis *axis, int64_t length)
{
    if (length >= axis->outputs && length >= axis->outputs + axis->taps - 1 - axis->zeros)
        return (cut){length, axis->outputs, 1};
    const int64_t advance = length - axis->taps + 1;
    return (cut){length, advance, tu_ceil_div(axis->outputs, advance)};
}

/* Lengths at which cuFFT is fast: few, as it compiles code for each when it first meets it. */
static int64_t next_length(int64_t length)
{
    static const int64_t lengths[] = {2,  4,  8,  16, 20, 24, 28, 32,  36,
                                      40, 48, 56, 64, 72, 80, 96, 128, 192};
    for (size_t i = 0; i < TU_COUNT(lengths); i++) {
        if (lengths[i] > length)
            return lengths[i];
    }
    return (int64_t)1 << (64 - __builtin_clzll((uint64_t)length));
}

/* How often tiles are read and written on their way between an array and its spectra, or as good
 * as. The first transform is the real one, which slows down sooner. */
static double passes_over(const cut *cuts)
{
    double passes = 0;
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        const int64_t length = cuts[axis].length;
        const int64_t longest_fast = passes == 0 ? 1024 : 4096;
        if (length > 1)
            passes += length <= 256 ? 2 : length <= longest_fast ? 2.5 : 9;
    }
    return passes;
}

/* The real transform is along the first axis that has any length. */
static double frequencies_of(const cut *cuts)
{
    double count = 1;
    for (int axis = 0; axis < TU_CUDA_AXES; axis++)
        count *= (double)(count == 1 ? cuts[axis].length / 2 + 1 : cuts[axis].length);
    return count;
}

static double elements_in_arrays(const tu_conv_problem *p)
{
    double cells = (double)p->in;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        cells *= (double)(p->axes[axis].present.end - p->axes[axis].present.begin);
    return (double)p->groups * (cells + (double)p->out * ((double)tu_conv_pixels(p) +
                                                          (double)(tu_conv_taps(p) * p->in)));
}

/* In seconds; infinite if it does not fit. */
static double cost_of(const search *s)
{
    const tu_conv_problem *p = s->problem;
    double rows = (double)p->axes[0].output;
    double depth = (double)p->in;
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        rows *= (double)(s->trial[axis].tiles * s->axes[axis].residues);
        depth *= (double)s->axes[axis].phases;
    }
    const double matrices = frequencies_of(s->trial) * (double)p->groups;
    const double x = 2 * matrices * rows * depth;
    const double y = 2 * matrices * rows * (double)p->out;
    const double filter = 2 * matrices * depth * (double)p->out;
    const double largest = fmax(fmax(x, y), filter);
    const double arrays = elements_in_arrays(p);
    const double size = (double)tu_conv_bytes(p, 1);
    const double passes = passes_over(s->trial);
    if (passes == 0 || fmax(largest, arrays) > most_elements ||
        size * (2 * arrays + x + y + filter + 3 * largest) > (double)tu_gpu_working_memory())
        return INFINITY;
    /* cuBLAS takes rows by 32. In training, two transforms of the filter go with three products. */
    const double products = fmax(4 * filter * ceil(rows / 32) * 32 * (size / 4) / flops_per_second,
                                 size * (x + y + filter) / bytes_per_second);
    const double moved = x + y + (s->is_trained ? filter : filter / 100);
    return products * (s->is_trained ? 1.5 : 1) + 2 * size * passes * moved / bytes_per_second;
}

static void try_lengths(search *s, int axis)
{
    if (axis == TU_CUDA_AXES) {
        const double cost = cost_of(s);
        for (int i = 0; cost < s->least_cost && i < TU_CUDA_AXES; i++)
            s->best[i] = s->trial[i];
        s->least_cost = fmin(cost, s->least_cost);
        return;
    }
    const plain_axis *along = &s->axes[axis];
    int64_t length = along->taps == 1 ? 1 : next_length(along->taps - 1);
    /* A filter of one tap needs no transform at all, but is given one along the last axis. */
    const bool may_grow = along->taps > 1 || axis == TU_CUDA_AXES - 1;
    do {
        s->trial[axis] = cut_of(along, length);
        try_lengths(s, axis + 1);
        length = next_length(length);
    } while (may_grow && (s->trial[axis].tiles > 1 || length == 2));
}

static tu_cuda_axis whole_axis(int64_t size, int64_t stride)
{
    return (tu_cuda_axis){size, 0, tu_divisor_of(size), 0, size, stride};
}

/* Channels that lie apart go in bunches that fill a sector or two of the tiles. */
static void set_channels(tu_cuda_array *array, int64_t groups, int64_t channels)
{
    const int64_t apart = channels % 4 == 0 ? tu_min(channels & -channels, 16) : 1;
    const int64_t bunch = array->channel_stride == 1 ? channels : apart;
    array->groups = tu_divisor_of(groups);
    array->channels = tu_divisor_of(channels);
    array->bunch = tu_divisor_of(bunch);
    array->bunches = tu_divisor_of(channels / bunch);
}

tu_conv_view tu_gpu_filter_view(const tu_conv_problem *problem, int64_t *first)
{
    const tu_filter_strides s = tu_filter_strides_of(problem);
    *first = s.first;
    return (tu_conv_view){
        NULL, {s.tap[1], s.tap[2], s.tap[3], s.in}, problem->out == 1 ? s.group : s.out};
}

static void describe_arrays(const tu_conv_problem *p, const tu_conv_view views[2],
                            tu_gpu_plan *plan)
{
    const int64_t channels[] = {p->in, p->out, p->out};
    int64_t first_tap = 0;
    const tu_conv_view filter = tu_gpu_filter_view(p, &first_tap);
    for (int role = 0; role < TU_CUDA_ARRAYS; role++) {
        const bool is_filter = role == TU_CUDA_FILTER;
        plan->arrays[role] = (tu_cuda_array){
            .is_double = p->dtype == TU_F64,
            .border = role == TU_CUDA_X ? p->border : TU_BORDER_ZERO,
            .batch = tu_divisor_of(is_filter ? p->in : p->axes[0].output),
            .first = is_filter ? first_tap : 0,
            .batch_stride = is_filter ? filter.stride[TU_CUDA_AXES] : views[role].stride[0],
            .channel_stride = is_filter ? filter.channel : views[role].channel};
        set_channels(&plan->arrays[role], p->groups, channels[role]);
    }
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        const tu_conv_axis *a = &p->axes[axis + 1];
        plan->arrays[TU_CUDA_X].axes[axis] = (tu_cuda_axis){
            a->size,         a->present.begin, tu_divisor_of(a->present.end - a->present.begin),
            a->padded.begin, a->padded.end,    views[TU_CUDA_X].stride[axis + 1]};
        plan->arrays[TU_CUDA_Y].axes[axis] =
            whole_axis(a->output, views[TU_CUDA_Y].stride[axis + 1]);
        plan->arrays[TU_CUDA_FILTER].axes[axis] = whole_axis(a->window, filter.stride[axis]);
        plan->windows[axis] = (tu_cuda_window){a->start, a->stride, a->dilation};
    }
}

static tu_cuda_lattice lattice_of(const search *s, int axis, tu_cuda_role role)
{
    const plain_axis *a = &s->axes[axis];
    const cut *c = &s->best[axis];
    const bool is_filter = role == TU_CUDA_FILTER;
    const int64_t pitches[] = {a->stride, 1, a->period};
    const int64_t used[] = {tu_min(c->advance + a->taps - 1, c->length), c->advance, a->taps};
    return (tu_cuda_lattice){.origin = role == TU_CUDA_X ? s->problem->axes[axis + 1].start : 0,
                             .phase_pitch = is_filter ? 1 : a->dilation,
                             .pitch = tu_divisor_of(pitches[role]),
                             .gap = tu_divisor_of(is_filter ? 1 : a->gap),
                             .advance = tu_divisor_of(is_filter ? a->taps : c->advance),
                             .length = tu_divisor_of(c->length),
                             .tiles = tu_divisor_of(is_filter ? 1 : c->tiles),
                             .residues = tu_divisor_of(is_filter ? 1 : a->residues),
                             .phases = tu_divisor_of(role == TU_CUDA_Y ? 1 : a->phases),
                             .used = (uint32_t)used[role]};
}

/* From the fastest axis on, tiles hold: channel, phases, group, tiles, batch, position. In the
 * filter's, the batch is its input channels, and comes second. */
static void lay_out(const search *s, tu_cuda_role role, tu_gpu_plan *plan)
{
    tu_cuda_tiling *t = &plan->tilings[role];
    *t = (tu_cuda_tiling){plan->arrays[role], .is_mirrored = role == TU_CUDA_FILTER};
    const uint32_t channels = t->array.channels.value;
    uint32_t count = channels * (t->is_mirrored ? t->array.batch.value : 1);
    for (int axis = TU_CUDA_AXES - 1; axis >= 0; axis--) {
        t->axes[axis] = lattice_of(s, axis, role);
        t->axes[axis].phase_stride = count;
        count *= t->axes[axis].phases.value;
    }
    t->group_stride = count;
    count *= t->array.groups.value;
    for (int axis = TU_CUDA_AXES - 1; axis >= 0; axis--) {
        t->axes[axis].residue_stride = count;
        count *= t->axes[axis].residues.value * t->axes[axis].tiles.value;
    }
    t->batch_stride = t->is_mirrored ? channels : count;
    count *= t->is_mirrored ? 1 : t->array.batch.value;
    plan->interleaved[role] = count;
    for (int axis = TU_CUDA_AXES - 1; axis >= 0; axis--) {
        t->axes[axis].position_stride = count;
        count *= t->axes[axis].length.value;
    }
    t->count = count;
    /* Groups that lie together are one, whose channels are more likely to come in fours. */
    if (t->group_stride == channels)
        set_channels(&t->array, 1, (int64_t)channels * t->array.groups.value);
    t->lanes = t->array.channels.value % 4 == 0 ? 4 : 1;
}

bool tu_gpu_plan_for(const tu_conv_problem *problem, const tu_conv_view views[2], bool is_trained,
                     tu_gpu_plan *plan)
{
    search s = {problem, is_trained, .least_cost = INFINITY};
    for (int axis = 0; axis < TU_CUDA_AXES; axis++) {
        const tu_conv_axis *along = &problem->axes[axis + 1];
        if (tu_conv_span(along, along->output) > longest_span)
            return false;
        s.axes[axis] = simplify(*along, problem->border);
    }
    try_lengths(&s, 0);
    if (isinf(s.least_cost))
        return false;
    plan->dtype = problem->dtype;
    plan->tile = *TU_SHAPE(s.best[0].length, s.best[1].length, s.best[2].length);
    plan->frequencies = (int64_t)frequencies_of(s.best);
    describe_arrays(problem, views, plan);
    for (int role = 0; role < TU_CUDA_ARRAYS; role++)
        lay_out(&s, (tu_cuda_role)role, plan);
    plan->depth = plan->tilings[TU_CUDA_X].group_stride;
    plan->rows = plan->interleaved[TU_CUDA_X] / (plan->depth * problem->groups);
    return true;
}
