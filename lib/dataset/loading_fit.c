/* Making a sample's annotation fit its picture. */
#include <inttypes.h>
#include <string.h>

#include "core/log.h"
#include "dataset/loading.h"
#include "format/exif.h"
#include "op/cast.h"

bool tu_settle_size(tu_loading *loading, const tu_image_info *info)
{
    if (loading->height > 0 && loading->width > 0 &&
        (loading->height != info->height || loading->width != info->width)) {
        if (tu_exif_swaps_axes(info->orientation) && loading->height == info->width &&
            loading->width == info->height) {
            loading->turn = info->orientation;
            return true;
        }
        tu_warn("%s: the picture is %" PRId64 " high and %" PRId64 " wide, but its annotation says "
                "%" PRId64 " and %" PRId64,
                tu_record_key(loading->record), info->height, info->width, loading->height,
                loading->width);
    }
    loading->height = info->height;
    loading->width = info->width;
    return true;
}

static void turn_point(const tu_loading *loading, float *point)
{
    const bool mirrors_x = loading->turn == 7 || loading->turn == 8;
    const bool mirrors_y = loading->turn == 6 || loading->turn == 7;
    const float x = mirrors_x ? (float)loading->width - point[0] : point[0];
    point[0] = mirrors_y ? (float)loading->height - point[1] : point[1];
    point[1] = x;
}

static void turn_box(const tu_loading *loading, float *box)
{
    turn_point(loading, box);
    turn_point(loading, box + 2);
    for (int axis = 0; axis < 2; axis++) {
        const float first = box[axis];
        if (first > box[axis + 2]) {
            box[axis] = box[axis + 2];
            box[axis + 2] = first;
        }
    }
}

static void turn_keypoint(const tu_loading *loading, float *point)
{
    if (point[2] != 0)
        turn_point(loading, point);
}

static bool turn_rows(const tu_loading *loading, const char *name, int64_t length,
                      void (*turn)(const tu_loading *loading, float *row))
{
    tu_tensor *given = tu_record_get(loading->record, name);
    tu_tensor *rows = tu_tensor_copy(tu_convert(given, TU_F32));
    for (int64_t at = 0; rows && at + length <= rows->count; at += length)
        turn(loading, (float *)rows->data + at);
    return !given || tu_record_set(loading->record, name, rows);
}

/* Turns H,W or N,H,W, unless it has the upright size already. */
static bool turn_masks(const tu_loading *loading, const char *name)
{
    const tu_tensor *masks = tu_record_get(loading->record, name);
    const int rank = masks ? masks->shape.rank : 0;
    if (rank < 2 || masks->shape.dim[rank - 2] != loading->height ||
        masks->shape.dim[rank - 1] != loading->width)
        return true;
    tu_shape shape = masks->shape;
    shape.dim[rank - 2] = loading->width;
    shape.dim[rank - 1] = loading->height;
    tu_tensor *turned = tu_tensor_like(masks, &shape);
    for (int64_t at = 0; turned && at < masks->count; at += loading->height * loading->width) {
        TU_SCOPE;
        const tu_tensor *one = tu_exif_turn(
            tu_tensor_view(masks, at, TU_SHAPE(loading->height, loading->width, 1)), loading->turn);
        if (!one)
            return false;
        memcpy((char *)turned->data + (size_t)at * masks->item_size, one->data,
               tu_tensor_size(one));
    }
    return tu_record_set(loading->record, name, turned);
}

bool tu_fit_annotation(const tu_loading *loading)
{
    if (loading->turn == 0)
        return true;
    tu_warn("%s: its annotation has the picture's size from before the EXIF rotation, so it was "
            "turned too",
            tu_record_key(loading->record));
    return turn_rows(loading, "boxes", 4, turn_box) &&
           turn_rows(loading, "keypoints", 3, turn_keypoint) && turn_masks(loading, "masks") &&
           turn_masks(loading, "mask");
}
