#include "op/image/follow.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "op/image/trace.h"

tu_tensor *tu_find_objects(const tu_record *record, const char *name)
{
    tu_tensor *field = tu_record_get(record, name);
    return field && !tu_shape_equal(&field->shape, TU_SHAPE(0)) ? field : NULL;
}

tu_tensor *tu_open_values(tu_tensor *tensor)
{
    return tu_tensor_copy(tu_convert(tensor, TU_F64));
}

bool tu_store_reals(tu_record *record, const char *name, tu_tensor *values)
{
    const tu_dtype dtype = tu_result_dtype(tu_record_get(record, name)->dtype);
    return tu_record_set(record, name, tu_convert(values, dtype));
}

bool tu_check_mask_fill(const tu_tensor *mask, double fill)
{
    /* A fraction is no class, so a float may round it. */
    if (fill == 0 || mask->count == 0 || (tu_is_float(mask->dtype) && fill != rint(fill)))
        return true;
    tu_tensor *value = tu_tensor_from(TU_F64, &(tu_shape){0}, &fill);
    return value && (tu_convert_exactly(value, mask->dtype) ||
                     tu_fail("mask has type %s, which cannot hold --mask-fill %s; tcast -f mask "
                             "gives it another",
                             tu_dtype_name(mask->dtype), tu_number_at(value, 0).text));
}

bool tu_follow_mask(tu_record *record, const char *name, int first, const tu_path *path,
                    const tu_sampling *sampling)
{
    tu_tensor *mask = tu_find_objects(record, name);
    if (!mask)
        return true;
    tu_shape shape = mask->shape;
    int64_t *size = shape.dim + first;
    if (mask->dtype == TU_TEXT || tu_is_complex(mask->dtype))
        return tu_fail("%s has type %s, but must hold real numbers", name,
                       tu_dtype_name(mask->dtype));
    if (shape.rank < first + 2 || shape.rank > 3 || size[0] != path->from.height ||
        size[1] != path->from.width)
        return tu_fail("%s has shape %s, but needs %s%" PRId64 ", %" PRId64 " to match the image; "
                       "tfield --drop or --rename sets it aside",
                       name, TU_SHAPE_TEXT(&shape), first ? "N, " : "", path->from.height,
                       path->from.width);
    const tu_shape *planes = TU_SHAPE(first ? shape.dim[0] : 1, size[0], size[1],
                                      tu_shape_product(&shape, first + 2, shape.rank));
    const tu_tensor *moved = tu_resample_nearest(tu_tensor_view(mask, 0, planes), path, sampling);
    size[0] = tu_path_frame(path, path->count).height;
    size[1] = tu_path_frame(path, path->count).width;
    return tu_record_set(record, name, tu_tensor_view(moved, 0, &shape));
}

bool tu_is_size_of(const tu_tensor *field, tu_size frame)
{
    return field && (tu_is_integer(field->dtype) || tu_is_float(field->dtype)) &&
           tu_shape_equal(&field->shape, TU_SHAPE(2)) &&
           tu_real_at(field, 0) == (double)frame.height &&
           tu_real_at(field, 1) == (double)frame.width;
}

/* Floats may be another measure, such as one in metres. */
bool tu_follow_size(tu_record *record, const tu_path *path)
{
    const tu_tensor *size = tu_record_get(record, "size");
    if (!size || !tu_shape_equal(&size->shape, TU_SHAPE(2)) ||
        !(tu_is_integer(size->dtype) || tu_is_size_of(size, path->from)))
        return true;
    const tu_size frame = tu_path_frame(path, path->count);
    return tu_record_set(record, "size",
                         tu_convert(tu_tensor_from(TU_I64, TU_SHAPE(2), &frame), size->dtype));
}

bool tu_follow_path(tu_record *record, const tu_path *path, const tu_following *how)
{
    const tu_tensor *old_masks = tu_record_get(record, "masks");
    const tu_sampling classes = {TU_FILTER_NEAREST, how->antialias, {&how->mask_fill, 1}};
    const tu_sampling instances = {TU_FILTER_NEAREST, how->antialias};
    const tu_tensor *mask = tu_record_get(record, "mask");
    return tu_follow_mask(record, "mask", 0, path, &classes) &&
           (!mask || tu_check_mask_fill(mask, how->mask_fill)) &&
           tu_follow_mask(record, "masks", 1, path, &instances) &&
           tu_follow_keypoints(record, path, how) &&
           tu_follow_objects(record, old_masks, &(tu_change){path, NULL, how}) &&
           tu_follow_size(record, path) && tu_follow_trace(record, path);
}

static bool cover_masks(tu_record *record, tu_region cover)
{
    if (!tu_find_objects(record, "masks"))
        return true;
    tu_tensor *masks = tu_tensor_copy(tu_record_get(record, "masks"));
    for (int64_t n = 0; masks && n < masks->shape.dim[0]; n++) {
        for (int64_t y = cover.rows.begin; y < cover.rows.end; y++)
            memset(tu_pixel_at(masks, n, y) + (size_t)cover.columns.begin * masks->item_size, 0,
                   (size_t)tu_range_length(cover.columns) * masks->item_size);
    }
    return tu_record_set(record, "masks", masks);
}

bool tu_follow_cover(tu_record *record, tu_size frame, tu_region cover, const tu_following *how)
{
    const tu_bounds bounds = tu_bounds_of(cover);
    const tu_tensor *old_masks = tu_record_get(record, "masks");
    return cover_masks(record, cover) && tu_cover_keypoints(record, bounds) &&
           tu_follow_objects(record, old_masks, &(tu_change){&(tu_path){frame}, &bounds, how});
}
