/* Making a sample's annotation fit its picture. */
#include <inttypes.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/log.h"
#include "dataset/mended.h"
#include "dataset/read/loading.h"
#include "format/image/exif.h"
#include "op/image/follow.h"

/* Whether one size may be the other, scaled and rounded either way. Between tiny sizes, rounding
 * would explain anything. */
static bool has_same_shape(tu_size a, tu_size b)
{
    const double one = (double)a.height * (double)b.width;
    const double other = (double)a.width * (double)b.height;
    const int64_t longest = tu_max(tu_max(a.height, a.width), tu_max(b.height, b.width));
    return fabs(one - other) <= fmin((double)longest, fmin(one, other) / 10);
}

/* Whether the declared size is rather that of the picture before its quarter turn. */
static bool is_unturned(tu_size declared, const tu_image_info *info)
{
    const tu_size stored = {info->width, info->height};
    return tu_exif_swaps_axes(info->orientation) && has_same_shape(declared, stored) &&
           (!has_same_shape(declared, (tu_size){info->height, info->width}) ||
            (declared.height == stored.height && declared.width == stored.width &&
             stored.height != stored.width));
}

void tu_settle_size(tu_loading *loading, const tu_image_info *info)
{
    const bool is_declared = loading->height > 0 && loading->width > 0;
    if (is_declared && is_unturned((tu_size){loading->height, loading->width}, info))
        loading->turn = info->orientation;
    if (!is_declared || loading->has_fractions) {
        loading->height = loading->turn ? info->width : info->height;
        loading->width = loading->turn ? info->height : info->width;
    }
}

/* From the annotation's frame to the picture's. */
static tu_move move_to_picture(const tu_loading *loading)
{
    const tu_size to = {loading->info.height, loading->info.width};
    const double height = (double)to.height;
    const double width = (double)to.width;
    if (loading->turn == 0)
        return (tu_move){{{width / (double)loading->width, 0, 0, 0,
                           height / (double)loading->height, 0, 0, 0, 1}},
                         to};
    const bool mirrors_x = loading->turn == 6 || loading->turn == 7;
    const bool mirrors_y = loading->turn == 7 || loading->turn == 8;
    return (tu_move){
        {{0, (mirrors_x ? -width : width) / (double)loading->height, mirrors_x * width,
          (mirrors_y ? -height : height) / (double)loading->width, 0, mirrors_y * height, 0, 0, 1}},
        to};
}

/* A label, or a mask that fits the picture, is right whatever size is declared. */
static bool tells_places(const tu_record *record, tu_size picture)
{
    const char *const names[] = {"boxes", "keypoints", "masks", TU_POLYGONS, TU_RUNS};
    const tu_tensor *mask = tu_record_get(record, "mask");
    bool tells = mask && mask->shape.rank >= 2 &&
                 (mask->shape.dim[0] != picture.height || mask->shape.dim[1] != picture.width);
    for (size_t i = 0; i < TU_COUNT(names); i++)
        tells |= tu_record_get(record, names[i]) != NULL;
    return tells;
}

/* Some editors declare the stored size, but draw on the upright picture. Nothing else puts a box
 * well outside the first and inside the second. */
static bool has_upright_box(const tu_record *record, tu_size declared)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const double shorter = (double)tu_min(declared.height, declared.width);
    const double longer = (double)tu_max(declared.height, declared.width);
    const int64_t short_axis = declared.height < declared.width;
    for (int64_t i = 0; boxes && boxes->dtype != TU_TEXT && i + 4 <= boxes->count; i += 4) {
        const double across = tu_real_at(boxes, i + 2 + short_axis);
        if (across > 1.05 * shorter + 1 && across <= longer &&
            tu_real_at(boxes, i + 3 - short_axis) <= shorter)
            return true;
    }
    return false;
}

static bool fit_to_picture(const tu_loading *loading)
{
    const tu_size declared = {loading->height, loading->width};
    const tu_move move = move_to_picture(loading);
    if (loading->turn && has_upright_box(loading->record, declared))
        return tu_fail("its annotation has the picture's size from before the EXIF rotation, but a "
                       "box that fits only after it; exchange the declared width and height");
    if (loading->turn)
        tu_warn("%s: its annotation has the picture's size from before the EXIF rotation, so it "
                "was turned too",
                tu_record_key(loading->record));
    else if (!has_same_shape(declared, move.to))
        return !tells_places(loading->record, move.to) ||
               tu_fail("the picture is %" PRId64 " high and %" PRId64 " wide, but its annotation "
                       "says %" PRId64 " and %" PRId64 ", which is another shape",
                       move.to.height, move.to.width, declared.height, declared.width);
    return tu_refit_annotation(loading->record, declared, &move);
}

/* Hugging Face's objects are x, y, width and height, but some sets have corners there. Read as the
 * first, those reach far out of a picture that they would all fit. */
static bool check_object_boxes(const tu_loading *loading)
{
    const tu_tensor *boxes = tu_record_get(loading->record, "boxes");
    if (loading->dataset->kind != &tu_lines_kind || !tu_record_get(loading->packed, "file_name") ||
        !boxes || !tu_shape_equal(&boxes->shape, TU_SHAPE(boxes->count / 4, 4)))
        return true;
    const double sides[] = {(double)loading->width, (double)loading->height};
    bool reaches_out = false;
    for (int64_t i = 0; i < boxes->count; i++) {
        if (i % 4 < 2)
            continue;
        const double near = tu_real_at(boxes, i - 2);
        const double far = tu_real_at(boxes, i);
        if (far - near <= near || far - near > sides[i % 2] + 1)
            return true;
        reaches_out |= far > 1.25 * sides[i % 2];
    }
    return !reaches_out || tu_fail("its boxes would fit the picture as corners, but bbox is x, y, "
                                   "width and height; rewrite them so");
}

bool tu_fit_annotation(const tu_loading *loading)
{
    const bool fits = loading->info.height == 0 || (loading->height == loading->info.height &&
                                                    loading->width == loading->info.width);
    /* Files of tensors and tar hold fields as they were given, so their boxes may be in any form.
     */
    const tu_dataset_kind *kind = loading->dataset->kind;
    const bool orders = kind != &tu_files_kind && kind != &tu_tar_kind;
    const char *reversed = orders ? tu_find_reversed_boxes(loading->record) : "";
    return check_object_boxes(loading) && (!orders || tu_order_corners(loading->record)) &&
           ((fits && !loading->turn) || fit_to_picture(loading)) &&
           tu_note_mending(loading->record, "boxes", reversed);
}
