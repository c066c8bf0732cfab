#include "op/mask/prototypes.h"

#include <math.h>

enum { LANES = 8 };

/* Where the pixels of the box lie among the cells of the prototypes, along one axis. */
typedef struct {
    tu_range pixels;
    tu_range cells; /* Those that they need, and one more, which may repeat the last. */
    int64_t
        *before;    /* For each pixel: the cell at or before it, counted from the first of those, */
    float *shares;  /* and the share of the next. */
    int64_t length; /* Of the prototypes. */
} axis_map;

static int64_t first_pixel_from(double position, int64_t size)
{
    return (int64_t)fmin(fmax(ceil(position), 0), (double)size);
}

static bool map_axis(double low, double high, int64_t size, int64_t length, axis_map *map)
{
    const tu_range pixels = {first_pixel_from(low, size), first_pixel_from(fmax(low, high), size)};
    const size_t count = (size_t)(pixels.end - pixels.begin);
    *map = (axis_map){pixels, .before = tu_alloc(count, sizeof *map->before),
                      tu_alloc(count, sizeof *map->shares), length};
    for (size_t i = 0; map->before && map->shares && i < count; i++) {
        const double centre = (double)pixels.begin + (double)i + .5;
        const double at = fmax(centre * (double)length / (double)size - .5, 0);
        map->cells = (tu_range){i == 0 ? (int64_t)at : map->cells.begin, (int64_t)at + 2};
        map->before[i] = (int64_t)at - map->cells.begin;
        map->shares[i] = (float)(at - floor(at));
    }
    return map->before && map->shares;
}

/* With a sum for each lane, the compiler may use vectors. */
static float dot(const float *a, const float *b, int64_t count)
{
    float sums[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    }
    float sum =
        (sums[0] + sums[4]) + (sums[1] + sums[5]) + (sums[2] + sums[6]) + (sums[3] + sums[7]);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The weighted sums in the cells that are needed, column by column. */
static float *sum_cells(const tu_tensor *prototypes, const float *weights, const axis_map *rows,
                        const axis_map *columns)
{
    const int64_t depth = prototypes->shape.dim[2];
    const int64_t height = rows->cells.end - rows->cells.begin;
    const int64_t width = columns->cells.end - columns->cells.begin;
    float *sums = tu_scratch((size_t)(height * width) * sizeof *sums);
    for (int64_t y = 0; sums && y < height; y++) {
        const int64_t row = tu_min(rows->cells.begin + y, rows->length - 1) * columns->length;
        for (int64_t x = 0; x < width; x++) {
            const int64_t cell = row + tu_min(columns->cells.begin + x, columns->length - 1);
            sums[x * height + y] =
                dot((const float *)prototypes->data + cell * depth, weights, depth);
        }
    }
    return sums;
}

/* `starts` has the first pixel of each cell. Between two cells of one sign, nothing changes. */
static bool scan_column(const float *cells, const axis_map *rows, const int64_t *starts,
                        int64_t top, tu_rle_changes *changes)
{
    bool is_inside = false;
    for (int64_t cell = 0; cell < rows->cells.end - rows->cells.begin - 1; cell++) {
        if ((cells[cell] > 0) == is_inside && (cells[cell + 1] > 0) == is_inside)
            continue;
        for (int64_t y = starts[cell]; y < starts[cell + 1]; y++) {
            const float share = rows->shares[y];
            if (((1 - share) * cells[cell] + share * cells[cell + 1] > 0) == is_inside)
                continue;
            is_inside = !is_inside;
            if (!tu_rle_change_at(changes, top + y))
                return false;
        }
    }
    return !is_inside || tu_rle_change_at(changes, top + rows->pixels.end - rows->pixels.begin);
}

static bool scan_box(const float *sums, const axis_map *rows, const axis_map *columns,
                     int64_t height, tu_rle_changes *changes)
{
    const int64_t cells = rows->cells.end - rows->cells.begin;
    float *blended = tu_alloc((size_t)cells, sizeof *blended);
    int64_t *starts = tu_alloc((size_t)cells + 1, sizeof *starts);
    if (!sums || !blended || !starts)
        return false;
    for (int64_t y = 0; y < rows->pixels.end - rows->pixels.begin; y++)
        starts[rows->before[y] + 1]++;
    for (int64_t cell = 0; cell < cells; cell++)
        starts[cell + 1] += starts[cell];
    for (int64_t x = 0; x < columns->pixels.end - columns->pixels.begin; x++) {
        const float *left = sums + columns->before[x] * cells;
        const float share = columns->shares[x];
        for (int64_t cell = 0; cell < cells; cell++)
            blended[cell] = (1 - share) * left[cell] + share * left[cells + cell];
        const int64_t top = (columns->pixels.begin + x) * height + rows->pixels.begin;
        if (!scan_column(blended, rows, starts, top, changes))
            return false;
    }
    return true;
}

bool tu_mask_of_prototypes(const tu_tensor *prototypes, const float *weights, const double box[4],
                           int64_t height, int64_t width, tu_rle *mask)
{
    axis_map rows;
    axis_map columns;
    tu_rle_changes *changes = tu_alloc(1, sizeof *changes);
    return changes && tu_array_scoped(changes) && tu_rle_check_size(height, width) &&
           map_axis(box[1], box[3], height, prototypes->shape.dim[0], &rows) &&
           map_axis(box[0], box[2], width, prototypes->shape.dim[1], &columns) &&
           scan_box(sum_cells(prototypes, weights, &rows, &columns), &rows, &columns, height,
                    changes) &&
           tu_rle_from_changes(changes, height, width, mask);
}
