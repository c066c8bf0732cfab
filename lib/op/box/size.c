#include "op/box/size.h"

#include "core/element.h"
#include "op/layout.h"

/* From the shapes that a batch's pictures had before padding: a size for each, or one for all. */
static tu_tensor *unpadded_size(const tu_tensor *batch, const tu_tensor *shapes,
                                const tu_tensor *boxes)
{
    const int64_t count = shapes->shape.dim[0];
    tu_tensor *sizes = tu_tensor_new(TU_I64, TU_SHAPE(count, 2));
    if (!sizes)
        return NULL;
    int64_t *sides = sizes->data;
    bool are_alike = true;
    for (int64_t i = 0; i < 2 * count; i++) {
        const double side = tu_real_at(shapes, i / 2 * shapes->shape.dim[1] + i % 2);
        if (side < 0 || side > (double)batch->shape.dim[1 + i % 2])
            return tu_fail_null("a picture had a side of %g before padding, but the batch is %s; "
                                "give --size H,W",
                                side, TU_SHAPE_TEXT(&batch->shape));
        sides[i] = (int64_t)side;
        are_alike &= sides[i] == sides[i % 2];
    }
    if (are_alike)
        return tu_tensor_row(sizes, 0);
    if (boxes->shape.rank != 3)
        return tu_fail_null("the pictures differ in size, so boxes must be B,N,4, not %s",
                            TU_SHAPE_TEXT(&boxes->shape));
    return sizes;
}

/* Three axes are H,W,C, unless the boxes are a batch for as many pictures as the first is long, or
 * one list for pictures too wide to be channels. */
static bool is_batch_of_planes(const tu_shape *picture, const tu_shape *boxes)
{
    return picture->rank == 3 && boxes->rank == 3 &&
           (boxes->dim[0] == picture->dim[0] || (boxes->dim[0] == 1 && picture->dim[2] > 4));
}

/* No picture with boxes has so few rows and so many channels. */
static bool has_colours_first(const tu_shape *picture)
{
    enum { MOST_COLOURS = 4 };
    const int64_t *dim = picture->dim + picture->rank - 3;
    return dim[0] <= MOST_COLOURS && dim[1] > MOST_COLOURS && dim[2] > MOST_COLOURS;
}

static tu_tensor *size_of_picture(const tu_record *record, const char *name, const tu_tensor *boxes)
{
    const tu_tensor *picture = tu_record_get(record, name);
    const char *shapes_name = tu_sprintf("%s/shape", name);
    if (!shapes_name)
        return NULL;
    const tu_tensor *shapes = tu_record_get(record, shapes_name);
    const int rank = picture->shape.rank;
    if ((rank == 3 || rank == 4) && shapes && shapes->count > 0 && tu_is_integer(shapes->dtype) &&
        tu_shape_equal(&shapes->shape, TU_SHAPE(picture->shape.dim[0], rank - 1)))
        return unpadded_size(picture, shapes, boxes);
    const int first = rank == 4 || is_batch_of_planes(&picture->shape, &boxes->shape);
    if (rank < 2 || rank > 4)
        return tu_fail_null("a picture of shape %s has no height and width; give --size H,W",
                            TU_SHAPE_TEXT(&picture->shape));
    if (rank - first == 3 && has_colours_first(&picture->shape))
        return tu_fail_null("the last axis of the %s %s would be channels, but looks like the "
                            "width; give --size H,W",
                            name, TU_SHAPE_TEXT(&picture->shape));
    return tu_tensor_from(TU_I64, TU_SHAPE(2), picture->shape.dim + first);
}

bool tu_tells_size(const tu_record *record)
{
    return tu_record_get(record, "image") || tu_record_get(record, "size") ||
           tu_record_get(record, "mask");
}

tu_tensor *tu_size_for_boxes(const tu_record *record, tu_tensor *given, const tu_tensor *boxes)
{
    tu_tensor *size = given;
    const tu_tensor *image = tu_record_get(record, "image");
    const tu_tensor *mask = tu_record_get(record, "mask");
    if (!size && !image)
        size = tu_record_get(record, "size");
    if (!size && (image || mask))
        return size_of_picture(record, image ? "image" : "mask", boxes);
    if (!size)
        return tu_fail_null("the record has neither image nor size; give --size H,W");
    if (size->shape.rank == 0)
        return tu_broadcast_to(size, TU_SHAPE(2));
    if (size->shape.dim[size->shape.rank - 1] != 2)
        return tu_fail_null("a size is H,W, but this has shape %s", TU_SHAPE_TEXT(&size->shape));
    return size;
}
