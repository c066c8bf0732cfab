#include "op/conv/fft.h"

#include <math.h>

#include "op/cast.h"

enum { MOST_CANDIDATES = 40 };

static int next_radix(int64_t length)
{
    if (length % 8 == 0 && (length % 32 == 0 || length % 16 != 0 || length % 3 == 0))
        return 8;
    static const int others[] = {4, 6, 5, 3, 2};
    for (size_t i = 0; i < TU_COUNT(others); i++) {
        if (length % others[i] == 0)
            return others[i];
    }
    return 1;
}

bool tu_fft_plan_line(const tu_conv_problem *problem, int64_t length, tu_fft_line *line)
{
    *line = (tu_fft_line){.length = length};
    do {
        line->radix[line->passes] = next_radix(length);
        length /= line->radix[line->passes++];
    } while (length > 1);
    tu_tensor *roots = tu_tensor_new(TU_F64, TU_SHAPE(line->length, 2));
    for (int64_t k = 0; roots && k < line->length; k++) {
        double *root = (double *)roots->data + 2 * k;
        sincos(-2 * M_PI * (double)k / (double)line->length, &root[1], &root[0]);
    }
    roots = tu_convert(roots, problem->dtype);
    line->roots = roots ? roots->data : NULL;
    return roots;
}

double tu_fft_line_cost(int64_t length)
{
    static const double pass_cost[] = {0, 0, 2.6, 2.9, 3.0, 3.7, 3.6, 0, 4.2};
    const double call = 25 / (double)length;
    double cost = 0;
    for (int radix = 0; length > 1; length /= radix) {
        radix = next_radix(length);
        cost += pass_cost[radix] + call;
    }
    return cost;
}

double tu_fft_cache_factor(double bytes)
{
    return 1 + 0.11 * fmax(0, log2(bytes / (double)(128 * TU_KIB)));
}

int64_t tu_fft_length(int64_t least, int64_t unit)
{
    const int64_t units = tu_ceil_div(least, unit);
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < 5 * units; fives *= 5) {
        for (int64_t odd = fives; odd < 5 * units; odd *= 3) {
            int64_t length = odd;
            while (length < units)
                length *= 2;
            best = tu_min(best, length);
        }
    }
    return best * unit;
}

/* The shortest tile that gives all of an axis. The transform is circular, so the zeros before the
 * input can serve as those behind it too. */
static int64_t whole_length(const tu_conv_problem *problem, int axis)
{
    const tu_conv_axis *along = &problem->axes[axis];
    const int64_t span = tu_conv_span(along, along->output);
    const int64_t zeros = tu_min(-along->start, along->start + span - along->size);
    const int64_t shared = problem->border == TU_BORDER_ZERO ? zeros : 0;
    const int64_t extent = tu_conv_extent(along);
    return tu_max(span - tu_clamp(shared, 0, extent - 1), extent);
}

int64_t tu_fft_outputs(const tu_conv_problem *problem, int axis, int64_t length)
{
    const tu_conv_axis *along = &problem->axes[axis];
    if (length >= whole_length(problem, axis))
        return along->output;
    return (length - tu_conv_extent(along)) / along->stride + 1;
}

tu_grid tu_fft_grid(const tu_conv_run *run)
{
    int64_t size[TU_CONV_AXES];
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        size[axis] = tu_fft_outputs(run->problem, axis, run->tile[axis]);
    return tu_grid_of(run->problem, size);
}

typedef struct {
    int64_t length;
    double tiles;
    double line_cost;
} candidate;

static int list_candidates(const tu_conv_problem *problem, int axis, int64_t unit, candidate *list)
{
    const tu_conv_axis *along = &problem->axes[axis];
    const int64_t extent = tu_conv_extent(along);
    const int64_t longest = extent == 1 && unit == 1 ? 1 : 16 * extent + 64 * unit;
    int count = 0;
    for (int64_t length = tu_fft_length(extent, unit); count < MOST_CANDIDATES;
         length = tu_fft_length(length + 1 + length / 14, unit)) {
        const int64_t tiles = tu_ceil_div(along->output, tu_fft_outputs(problem, axis, length));
        list[count++] = (candidate){length, (double)tiles, tu_fft_line_cost(length)};
        if (tiles == 1 || length >= longest)
            break;
    }
    return count;
}

double tu_fft_choose_tile(tu_conv_run *run, const int64_t unit[TU_CONV_AXES],
                          tu_fft_estimate *estimate)
{
    candidate lists[TU_CONV_AXES][MOST_CANDIDATES];
    int64_t counts[TU_CONV_AXES] = {1};
    for (int axis = 1; axis < TU_CONV_AXES; axis++)
        counts[axis] = list_candidates(run->problem, axis, unit[axis], lists[axis]);
    double least = INFINITY;
    TU_EACH_ROW (d, h, w, counts + 1) {
        const candidate *sides[] = {&lists[1][d], &lists[2][h], &lists[3][w]};
        tu_fft_tile tile = {{1}, 1, 1, 0};
        for (int i = 0; i < TU_MAX_SPATIAL; i++) {
            tile.size[i + 1] = sides[i]->length;
            tile.volume *= (double)sides[i]->length;
            tile.per_image *= sides[i]->tiles;
            tile.line_cost += sides[i]->line_cost;
        }
        const double cost = tile.volume < 0x1p36 ? estimate(run, &tile) : (double)INFINITY;
        for (int axis = 0; cost < least && axis < TU_CONV_AXES; axis++)
            run->tile[axis] = tile.size[axis];
        least = fmin(least, cost);
    }
    return least;
}

tu_lattice tu_lattice_of_taps(const tu_conv_problem *problem, const tu_tensor *filter, int64_t row,
                              int64_t column)
{
    const int64_t columns = filter->count / (tu_conv_taps(problem) * problem->in);
    tu_lattice lattice;
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        lattice.count[axis] = problem->axes[axis].window;
        lattice.step[axis] = problem->axes[axis].dilation;
    }
    lattice.values = tu_view_dense(filter->data, lattice.count, problem->in * columns);
    /* A filter that all groups share has one column. */
    lattice.values.channel = columns > 1;
    lattice.values.data += tu_conv_bytes(problem, row * columns + column * lattice.values.channel);
    return lattice;
}

tu_lattice tu_lattice_of_outputs(const tu_conv_run *run, const tu_box *box, int64_t channel)
{
    tu_lattice lattice = {tu_view_at(run->problem, &run->job->y, box->first, channel)};
    for (int axis = 0; axis < TU_CONV_AXES; axis++) {
        lattice.count[axis] = box->count[axis];
        lattice.step[axis] = run->problem->axes[axis].stride;
    }
    return lattice;
}

tu_conv_view tu_lattice_places(const tu_lattice *lattice, const tu_conv_view *tile)
{
    tu_conv_view places = *tile;
    for (int axis = 0; axis < TU_CONV_AXES; axis++)
        places.stride[axis] *= lattice->step[axis];
    return places;
}

tu_tensor *tu_fft_normalised(const tu_conv_run *run, tu_tensor *filter)
{
    if (!filter)
        return NULL;
    const int64_t volume = tu_box_volume(run->tile);
    const tu_cast_options division = {.to = filter->dtype,
                                      .rounding = TU_ROUND_NEAREST,
                                      .std = tu_tensor_from(TU_I64, TU_SCALAR, &volume)};
    return division.std ? tu_cast(filter, &division) : NULL;
}

/* A constant is the frequency 0, of both tiles. */
void tu_fft_add_bias(const tu_conv_run *run, int64_t channel, int64_t count, char *spectrum)
{
    if (!run->job->bias)
        return;
    const tu_conv_view bias = {run->job->bias->data, {0}, 1};
    const tu_conv_view values = tu_view_at(run->problem, &bias, NULL, channel);
    tu_conv_view both = {NULL, {0, 0, 0, run->loops->lanes}, 1};
    both.data = spectrum;
    tu_box_add(run->problem, &both, &values, (int64_t[]){1, 1, 1, 2}, count);
}

tu_lines tu_fft_lines(const tu_conv_run *run, char *data, int64_t step, int64_t line)
{
    const int64_t lanes = run->loops->lanes;
    tu_lines lines = {.step = 2 * lanes * step, .line = 2 * lanes * line};
    lines.re = data;
    lines.im = data + tu_conv_bytes(run->problem, lanes);
    return lines;
}

void tu_fft_run(const tu_conv_run *run, const tu_fft_line *line, tu_lines in, tu_lines out,
                int64_t count, bool is_inverse, void *scratch)
{
    if (is_inverse) {
        in = (tu_lines){in.im, in.re, in.step, in.line};
        out = (tu_lines){out.im, out.re, out.step, out.line};
    }
    run->loops->transform(line, &in, &out, count, scratch);
}
