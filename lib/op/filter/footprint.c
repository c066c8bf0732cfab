#include "op/filter/footprint.h"

#include <math.h>

enum {
    GAUSSIAN_SIGMAS = 4,
    LONGEST_SIDE = 1 << 21,
    MOST_RANKED_CELLS = 1 << 20,
    MOST_BALL_CELLS = 1 << 25,
};

/* A radius in units is seldom quite the whole number of pixels that it stands for. */
#define BALL_TOLERANCE 1e-6

/* The most that a sum of three weighted squares near 1 can be wrong by in f32. */
#define SINGLE_ERROR 4e-7

static bool is_ranking(const tu_local_filter *filter)
{
    return filter->kind == TU_LOCAL_MEDIAN || filter->kind == TU_LOCAL_PERCENTILE;
}

static double weighted_squares(const tu_footprint *footprint, const int64_t offsets[3])
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += footprint->weights[axis] * (double)(offsets[axis] * offsets[axis]);
    return sum;
}

tu_range tu_footprint_chord(const tu_footprint *footprint, int axis, const int64_t offsets[3])
{
    if (!footprint->is_ball)
        return (tu_range){-footprint->before[axis], footprint->after[axis] + 1};
    int64_t middle[3] = {offsets[0], offsets[1], offsets[2]};
    middle[axis] = 0;
    const double left = 1 - weighted_squares(footprint, middle);
    if (left < 0)
        return (tu_range){0, 0};
    const double weight = footprint->weights[axis];
    const int64_t half =
        weight > 0 ? tu_min((int64_t)sqrt(left / weight), footprint->after[axis]) : 0;
    return (tu_range){-half, half + 1};
}

int64_t tu_footprint_count(const tu_footprint *footprint)
{
    int64_t count = 0;
    for (int64_t d = -footprint->before[TU_D]; d <= footprint->after[TU_D]; d++) {
        for (int64_t h = -footprint->before[TU_H]; h <= footprint->after[TU_H]; h++)
            count += tu_range_length(tu_footprint_chord(footprint, TU_W, (int64_t[]){d, h, 0}));
    }
    return count;
}

tu_footprint tu_footprint_mirrored(const tu_footprint *footprint)
{
    tu_footprint mirrored = *footprint;
    for (int axis = 0; axis < 3; axis++) {
        mirrored.before[axis] = footprint->after[axis];
        mirrored.after[axis] = footprint->before[axis];
    }
    return mirrored;
}

static bool has_cell_in_doubt(const tu_footprint *ball)
{
    for (int64_t d = 0; d <= ball->after[TU_D]; d++) {
        for (int64_t h = 0; h <= ball->after[TU_H]; h++) {
            const int64_t end = tu_footprint_chord(ball, TU_W, (int64_t[]){d, h, 0}).end;
            for (int64_t w = tu_max(end - 1, 0); w <= end; w++) {
                if (fabs(weighted_squares(ball, (int64_t[]){d, h, w}) - 1) < SINGLE_ERROR)
                    return true;
            }
        }
    }
    return false;
}

/* The kernels for ranks test cells in f32, and must agree with the chords. */
static void clear_surface(tu_footprint *ball)
{
    while (has_cell_in_doubt(ball)) {
        for (int axis = 0; axis < 3; axis++)
            ball->weights[axis] /= 1 + SINGLE_ERROR;
    }
}

static double ball_scale(const tu_local_filter *filter)
{
    double longest = 1;
    for (int i = 0; i < filter->axes.count; i++)
        longest = fmax(longest, filter->extent[i]);
    return 1 + fmin(BALL_TOLERANCE, 0.5 / (longest * longest));
}

static double side_of(const tu_local_filter *filter, int i, int64_t size)
{
    const double extent = filter->extent[i];
    if (filter->kind == TU_LOCAL_GAUSSIAN)
        return 2 * floor(GAUSSIAN_SIGMAS * extent + 0.5) + 1;
    if (filter->is_ball)
        return 2 * floor(extent * sqrt(1 + BALL_TOLERANCE)) + 1;
    /* An extreme has by then seen all that there is. */
    return filter->kind >= TU_LOCAL_MIN ? fmin(extent, 2 * (double)size + 1) : extent;
}

static bool check_size(const tu_local_filter *filter, const double sides[3])
{
    const double cells = sides[TU_D] * sides[TU_H] * sides[TU_W];
    const double longest = fmax(fmax(sides[TU_D], sides[TU_H]), sides[TU_W]);
    const int most = is_ranking(filter) ? MOST_RANKED_CELLS : MOST_BALL_CELLS;
    if ((is_ranking(filter) || filter->is_ball) && !(cells <= most))
        return tu_fail("the window spans %.6g pixels, and the limit is %d", cells, most);
    return longest <= LONGEST_SIDE ||
           tu_fail("the window is %.6g pixels long, and the limit is %d", longest, LONGEST_SIDE);
}

bool tu_footprint_of(const tu_local_filter *filter, const tu_shape *whole, tu_footprint *footprint)
{
    const int lacking = 3 - filter->axes.count;
    double sides[3] = {1, 1, 1};
    for (int i = 0; i < filter->axes.count; i++)
        sides[lacking + i] = side_of(filter, i, whole->dim[filter->axes.axis[i]]);
    if (!check_size(filter, sides))
        return false;
    *footprint = (tu_footprint){0};
    for (int axis = lacking; axis < 3; axis++) {
        const double radius = filter->extent[axis - lacking];
        footprint->before[axis] = (int64_t)sides[axis] / 2;
        footprint->after[axis] = ((int64_t)sides[axis] - 1) / 2;
        if (filter->is_ball && sides[axis] > 1)
            footprint->weights[axis] = 1 / (radius * radius * ball_scale(filter));
    }
    const int long_axes = (sides[TU_D] > 1) + (sides[TU_H] > 1) + (sides[TU_W] > 1);
    footprint->is_ball = long_axes > 1 && weighted_squares(footprint, footprint->after) > 1;
    if (footprint->is_ball && is_ranking(filter))
        clear_surface(footprint);
    return true;
}
