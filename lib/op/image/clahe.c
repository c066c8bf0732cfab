#include "op/image/clahe.h"

#include "core/threads.h"
#include "kernel/border.h"
#include "op/image/lab.h"

/* Each tile has a curve from old values to new, and a pixel takes from the four nearest. */
typedef struct {
    const void *in;
    void *out; /* It may be `in`. */
    tu_size size;
    tu_size grid;
    int64_t levels;
    double limit;
    tu_size tile;
    uint16_t *curves;
    float *right_shares; /* For each column. */
    int64_t *run_ends;   /* Run i of the columns lies between the centres of tiles i - 1 and i. */
} equalising;

static inline int64_t value_at(const void *values, int64_t index, bool is_wide)
{
    return is_wide ? ((const uint16_t *)values)[index] : ((const uint8_t *)values)[index];
}

static void count_tile(const equalising *work, int64_t top, int64_t left, int64_t *counts)
{
    const void *in = work->in;
    const bool is_wide = work->levels > 256;
    const int64_t width = work->size.width;
    const int64_t right = left + work->tile.width;
    const int64_t inside = tu_clamp(width, left, right);
    for (int64_t y = top; y < top + work->tile.height; y++) {
        const int64_t row = tu_border_fold(TU_BORDER_REFLECT, y, work->size.height) * width;
        for (int64_t x = left; x < inside; x++)
            counts[value_at(in, row + x, is_wide)]++;
        for (int64_t x = inside; x < right; x++)
            counts[value_at(in, row + tu_border_fold(TU_BORDER_REFLECT, x, width), is_wide)]++;
    }
}

/* What is cut off the high bins is spread over all, and its remainder at even steps. */
static void limit_counts(int64_t *counts, int64_t levels, int64_t most)
{
    int64_t excess = 0;
    for (int64_t i = 0; i < levels; i++)
        excess += tu_max(counts[i] - most, 0);
    const int64_t share = excess / levels;
    const int64_t rest = excess % levels;
    for (int64_t i = 0; i < levels; i++)
        counts[i] = tu_min(counts[i], most) + share;
    for (int64_t i = 0; i < rest; i++)
        counts[i * (levels / rest)]++;
}

static bool make_curve(void *context, int64_t tile)
{
    const equalising *work = context;
    const int64_t levels = work->levels;
    int64_t *counts = tu_alloc((size_t)levels, sizeof *counts);
    if (!counts)
        return false;
    count_tile(work, tile / work->grid.width * work->tile.height,
               tile % work->grid.width * work->tile.width, counts);
    const double area = (double)(work->tile.height * work->tile.width);
    if (work->limit > 0)
        limit_counts(counts, levels, tu_max((int64_t)(work->limit * area / (double)levels), 1));
    const float scale = (float)(levels - 1) / (float)area;
    for (int64_t i = 0, sum = 0; i < levels; i++) {
        sum += counts[i];
        work->curves[tile * levels + i] = (uint16_t)lrintf((float)sum * scale);
    }
    return true;
}

/* How many tiles have their centres at or before the pixel, and its share of the next. */
static int64_t locate(int64_t pixel, int64_t tile_length, float *share)
{
    const float place = (float)pixel * (1.0F / (float)tile_length) - 0.5F;
    *share = place - floorf(place);
    return (int64_t)floorf(place) + 1;
}

static const uint16_t *curve_at(const equalising *work, int64_t row, int64_t column)
{
    const int64_t tile = tu_clamp(row, 0, work->grid.height - 1) * work->grid.width +
                         tu_clamp(column, 0, work->grid.width - 1);
    return work->curves + tile * work->levels;
}

/* Always inlined, so that each width of values has a loop of its own. */
static inline __attribute__((always_inline)) void blend_row(const equalising *work, int64_t y,
                                                            bool is_wide)
{
    const void *in = work->in;
    void *out = work->out;
    const float *shares = work->right_shares;
    const int64_t first = y * work->size.width;
    float lower;
    const int64_t row = locate(y, work->tile.height, &lower);
    for (int64_t run = 0, x = 0; run <= work->grid.width; run++) {
        const uint16_t *const curves[] = {curve_at(work, row - 1, run - 1),
                                          curve_at(work, row - 1, run),
                                          curve_at(work, row, run - 1), curve_at(work, row, run)};
        for (const int64_t end = work->run_ends[run]; x < end; x++) {
            const int64_t old = value_at(in, first + x, is_wide);
            const float right = shares[x];
            const float above = (float)curves[0][old] * (1 - right) + (float)curves[1][old] * right;
            const float below = (float)curves[2][old] * (1 - right) + (float)curves[3][old] * right;
            const long value = lrintf(above * (1 - lower) + below * lower);
            if (is_wide)
                ((uint16_t *)out)[first + x] = (uint16_t)value;
            else
                ((uint8_t *)out)[first + x] = (uint8_t)value;
        }
    }
}

static bool blend_band(void *context, tu_range rows)
{
    const equalising *work = context;
    for (int64_t y = rows.begin; y < rows.end; y++) {
        if (work->levels > 256)
            blend_row(work, y, true);
        else
            blend_row(work, y, false);
    }
    return true;
}

static bool equalise(equalising *work)
{
    TU_SCOPE;
    const tu_size size = work->size;
    const tu_size grid = work->grid;
    /* If either side does not divide, both are extended. */
    const bool extends = size.height % grid.height != 0 || size.width % grid.width != 0;
    work->tile = (tu_size){size.height / grid.height + extends, size.width / grid.width + extends};
    work->curves = tu_scratch((size_t)(grid.height * grid.width * work->levels) * sizeof(uint16_t));
    work->right_shares = tu_alloc((size_t)size.width, sizeof(float));
    work->run_ends = tu_alloc((size_t)grid.width + 1, sizeof(int64_t));
    if (!work->curves || !work->right_shares || !work->run_ends)
        return false;
    for (int64_t x = 0; x < size.width; x++)
        work->run_ends[locate(x, work->tile.width, &work->right_shares[x])] = x + 1;
    return tu_parallel_for(grid.height * grid.width, make_curve, work) &&
           tu_parallel_ranges(size.height, tu_rows_per_band(size.width), blend_band, work);
}

tu_tensor *tu_clahe(const tu_tensor *image, double limit, tu_size grid)
{
    const bool is_grey = image->shape.dim[2] == 1;
    tu_tensor *out = is_grey ? tu_tensor_like(image, &image->shape) : tu_lab_from_rgb(image);
    if (!out ||
        !equalise(&(equalising){is_grey ? image->data : out->data, out->data, tu_image_size(image),
                                grid, image->dtype == TU_U8 ? 256 : 65536, limit}))
        return NULL;
    return is_grey ? out : tu_rgb_from_lab(out);
}
