#include "dataset/audit/bars.h"

#include <math.h>

#include "core/element.h"

/* JPEG disturbs a bar for a block's width before its end. */
enum { PROBES = 20, LEAST_SIDE = 64, BLOCK = 9 };

/* A picture as lines that run along one of its edges, from that edge on. */
typedef struct {
    const tu_tensor *picture;
    int axis; /* Across the lines. */
    bool is_from_end;
    double range; /* About that of its values. */
} lines;

/* The mean of a few channels, at one of the evenly spread places along a line. */
static double probe(const lines *self, int64_t line, int place)
{
    const int64_t *dim = self->picture->shape.dim;
    int64_t at[2];
    at[self->axis] = self->is_from_end ? dim[self->axis] - 1 - line : line;
    at[!self->axis] = (2 * place + 1) * dim[!self->axis] / PROBES / 2;
    const int64_t channels = tu_min(dim[2], 3);
    double sum = 0;
    for (int64_t i = 0; i < channels; i++)
        sum += tu_real_at(self->picture, (at[0] * dim[1] + at[1]) * dim[2] + i);
    return sum / (double)channels;
}

/* How many probes of a line are further from a value than this share of the range. */
static int count_unlike(const lines *self, int64_t line, double value, double share)
{
    int count = 0;
    for (int place = 0; place < PROBES; place++)
        count += fabs(probe(self, line, place) - value) > share * self->range;
    return count;
}

/* A bar is flat, and ends at once along nearly all its length: a sky or a backdrop does not. */
static int64_t thickness_of_bar(const lines *self)
{
    const int64_t side = self->picture->shape.dim[self->axis];
    const double value = probe(self, 0, 0);
    int64_t flat = 0;
    while (flat < side * 2 / 5 && count_unlike(self, flat, value, .012) <= PROBES / 10)
        flat++;
    for (int64_t line = flat; flat > side / 32 && line < tu_min(flat + BLOCK, side * 2 / 5);
         line++) {
        if (count_unlike(self, line, value, .08) >= PROBES * 9 / 10)
            return line;
    }
    return 0;
}

static double estimate_range(const tu_tensor *picture)
{
    const lines rows = {picture};
    double low = INFINITY;
    double high = -INFINITY;
    for (int row = 0; row < PROBES; row++) {
        for (int place = 0; place < PROBES; place++) {
            const double value = probe(&rows, row * picture->shape.dim[0] / PROBES, place);
            low = fmin(low, value);
            high = fmax(high, value);
        }
    }
    return high - low;
}

tu_region tu_region_within_bars(const tu_tensor *picture)
{
    const int64_t *dim = picture->shape.dim;
    tu_range kept[] = {{0, dim[0]}, {0, dim[1]}};
    const double range = tu_min(dim[0], dim[1]) < LEAST_SIDE ? 0 : estimate_range(picture);
    for (int axis = 0; axis < 2 && range > 0; axis++) {
        kept[axis].begin += thickness_of_bar(&(lines){picture, axis, false, range});
        kept[axis].end -= thickness_of_bar(&(lines){picture, axis, true, range});
    }
    return (tu_region){.rows = kept[0], .columns = kept[1]};
}
