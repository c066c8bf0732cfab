#include "op/mask/extent.h"

#include "op/cast.h"

bool tu_measure_mask(const tu_tensor *masks, int64_t row, tu_mask_extent *extent)
{
    TU_SCOPE;
    const bool is_soft = tu_is_float(masks->dtype);
    const tu_tensor *mask = tu_convert(tu_tensor_row(masks, row), is_soft ? TU_F64 : TU_BOOL);
    if (!mask)
        return false;
    const double *levels = mask->data;
    const uint8_t *flags = mask->data;
    const int64_t width = mask->shape.dim[1];
    tu_region seen = {{INT64_MAX, 0}, {INT64_MAX, 0}};
    int64_t pixels = 0;
    for (int64_t y = 0; y < mask->shape.dim[0]; y++) {
        for (int64_t x = 0; x < width; x++) {
            if (is_soft ? levels[y * width + x] >= 0.5 : flags[y * width + x]) {
                seen.rows = (tu_range){tu_min(seen.rows.begin, y), y + 1};
                seen.columns =
                    (tu_range){tu_min(seen.columns.begin, x), tu_max(seen.columns.end, x + 1)};
                pixels++;
            }
        }
    }
    *extent = (tu_mask_extent){pixels, seen};
    return true;
}
