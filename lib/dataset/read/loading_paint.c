/* Dense masks, from the outlines that a sample has. */
#include "dataset/read/loading.h"
#include "op/box/fields.h"
#include "op/mask/outlines.h"

static bool paint(const tu_record *record, int64_t row, int64_t height, int64_t width,
                  uint8_t *pixels)
{
    TU_SCOPE;
    const float *box = (const float *)tu_record_get(record, "boxes")->data + 4 * row;
    const double corners[] = {box[0], box[1], box[2], box[1], box[2], box[3], box[0], box[3]};
    const tu_outline whole_box = {&(tu_polygon){corners, 4}, 1};
    tu_outline outline;
    tu_rle mask;
    if (!tu_outline_at(record, row, height, width, &outline) ||
        !tu_outline_mask(tu_has_outline(&outline) ? &outline : &whole_box, height, width, &mask))
        return false;
    tu_rle_paint(&mask, pixels);
    return true;
}

bool tu_paint_masks(const tu_loading *loading)
{
    tu_record *record = loading->record;
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    const bool has_outlines = tu_record_get(record, TU_POLYGONS) || tu_record_get(record, TU_RUNS);
    if (!loading->dataset->options->masks || !boxes || tu_record_get(record, "masks") ||
        (loading->dataset->kind->unpack && !has_outlines))
        return true;
    int64_t height = 0;
    int64_t width = 0;
    if (boxes->dtype != TU_F32 || boxes->shape.rank != 2 || boxes->shape.dim[1] != 4)
        return tu_fail("masks need boxes of f32, N,4");
    if (!tu_picture_size(record, &height, &width))
        return tu_fail("masks need the image's width and height, which are missing");
    const int64_t count = boxes->shape.dim[0];
    uint8_t *masks = tu_check_box_fields(record, count) && tu_rle_check_size(height, width)
                         ? tu_add_zeros(record, "masks", TU_U8, TU_SHAPE(count, height, width))
                         : NULL;
    for (int64_t i = 0; masks && i < count; i++) {
        if (!paint(record, i, height, width, masks + i * height * width))
            return false;
    }
    return masks;
}
