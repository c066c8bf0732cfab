#include "op/mask/lookup.h"

bool tu_rle_lookup_open(const tu_rle *mask, tu_rle_lookup *lookup)
{
    double box[4];
    tu_rle_bounds(mask, box);
    const tu_range columns = {(int64_t)box[0], (int64_t)(box[0] + box[2])};
    uint32_t *ends = tu_alloc(mask->count, sizeof *ends);
    uint32_t *starts = tu_alloc((size_t)box[2] + 1, sizeof *starts);
    if (!ends || !starts)
        return false;
    for (size_t i = 0; i < mask->count; i++)
        ends[i] = (i > 0 ? ends[i - 1] : 0) + mask->runs[i];
    uint32_t run = 0;
    for (int64_t x = columns.begin; x <= columns.end; x++) {
        while (run < mask->count && ends[run] <= x * mask->height)
            run++;
        starts[x - columns.begin] = run;
    }
    const tu_range rows = {(int64_t)box[1], (int64_t)(box[1] + box[3])};
    *lookup = (tu_rle_lookup){mask->height, {rows, columns}, ends, starts};
    return true;
}

/* For a pixel in the columns of the bounds. */
static uint32_t run_at(const tu_rle_lookup *lookup, int64_t x, int64_t y)
{
    const int64_t position = x * lookup->height + y;
    uint32_t low = lookup->starts[x - lookup->bounds.columns.begin];
    uint32_t high = lookup->starts[x - lookup->bounds.columns.begin + 1];
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (lookup->ends[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tu_rle_has(const tu_rle_lookup *lookup, int64_t x, int64_t y)
{
    const tu_region *bounds = &lookup->bounds;
    return x >= bounds->columns.begin && x < bounds->columns.end && y >= bounds->rows.begin &&
           y < bounds->rows.end && run_at(lookup, x, y) % 2;
}

static tu_range common(tu_range a, tu_range b)
{
    return (tu_range){tu_max(a.begin, b.begin), tu_min(a.end, b.end)};
}

tu_rle_share tu_rle_share_of(const tu_rle_lookup *lookup, tu_region region)
{
    const tu_range columns = common(region.columns, lookup->bounds.columns);
    const tu_range rows = common(region.rows, lookup->bounds.rows);
    if (columns.begin >= columns.end || rows.begin >= rows.end)
        return TU_RLE_NONE;
    const bool is_set = tu_rle_has(lookup, region.columns.begin, region.rows.begin);
    if (is_set && (columns.end < region.columns.end || rows.end < region.rows.end))
        return TU_RLE_SOME;
    for (int64_t x = columns.begin; x < columns.end; x++) {
        const uint32_t run = run_at(lookup, x, rows.begin);
        if (run % 2 != is_set || lookup->ends[run] < x * lookup->height + rows.end)
            return TU_RLE_SOME;
    }
    return is_set ? TU_RLE_ALL : TU_RLE_NONE;
}
