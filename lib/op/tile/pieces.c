#include "op/tile/pieces.h"

#include <string.h>

#include "op/array/join.h"
#include "op/box/fields.h"
#include "op/box/geometry.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "op/image/trace.h"
#include "sink/blanks.h"

/* 4 pixels in a tile of 640. */
static const double slack_per_pixel = 1.0 / 160;

static void destroy(void *object)
{
    tu_tile_pieces *self = object;
    tu_release(self->fields);
    tu_release(self->origins);
    tu_release(self->masks);
}

/* Copies, since a view would keep the whole tile in memory. */
static bool copy_fields(tu_tile_pieces *self, const tu_record *tile)
{
    self->fields = tu_retain(tu_record_new());
    for (size_t i = 0; self->fields && i < tile->fields.count; i++) {
        const tu_field *field = &tile->fields.items[i];
        if (!tu_is_box_field(field->name))
            continue;
        tu_tensor *copy = tu_tensor_copy(field->tensor);
        if (strcmp(field->name, "masks") == 0 && tu_find_objects(tile, "masks"))
            self->masks = tu_retain(copy);
        else if (!tu_record_add(self->fields, field->name, copy))
            return false;
        if (!copy)
            return false;
    }
    return self->fields;
}

static bool count_pieces(tu_tile_pieces *self, const tu_record *tile)
{
    tu_tensor *boxes = tu_record_get(tile, "boxes");
    const tu_tensor *leader = boxes ? tu_as_boxes(boxes) : tu_record_get(tile, TU_BOX_TILE);
    if (!leader)
        return !boxes && tu_fail("outlines and keypoints need boxes, to be merged across seams");
    if (leader->shape.rank != (boxes ? 2 : 1))
        return tu_fail("%s cannot have the shape %s in a tile", boxes ? "boxes" : TU_BOX_TILE,
                       TU_SHAPE_TEXT(&leader->shape));
    self->count = leader->shape.dim[0];
    return tu_check_box_fields(tile, self->count);
}

/* A stage such as tconv resizes the image and leaves its boxes as they were cut; and a detector
 * with a trace answers in the pixels that the tile had. A box that changed although the image kept
 * its size may be another object's. */
static bool read_origins(tu_tile_pieces *self, const tu_record *tile, bool is_resized,
                         bool *keeps_frame)
{
    self->origins = tu_retain(tu_tensor_new(TU_U8, TU_SHAPE(self->count, sizeof(tu_piece_origin))));
    *keeps_frame = tu_record_get(tile, TU_TRANSFORM) && !tu_record_get(tile, TU_BOX_TILE);
    for (int64_t row = 0; self->origins && row < self->count; row++) {
        tu_piece_origin *origin = (tu_piece_origin *)self->origins->data + row;
        if (!tu_read_origin(tile, row, origin))
            return false;
        *keeps_frame |= origin->object >= 0 && !origin->has_new_box;
        if (origin->has_new_box && !is_resized)
            origin->object = -1;
    }
    return self->origins;
}

static void find_view(tu_tile_pieces *self)
{
    const tu_tile_fit *frame = &self->frame;
    tu_tile_view *view = &self->view;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t index = self->indices[axis];
        const int low = !axis;
        const int high = low + 2;
        view->box[low] = (double)tu_fit_span(frame, axis, index).begin;
        view->box[high] = (double)tu_fit_span(frame, axis, index).end;
        view->is_seam[low] = index > 0;
        view->is_seam[high] = index + 1 < tu_tiles_along(&frame->grid, axis);
        view->own[low] =
            view->is_seam[low] ? (double)tu_fit_span(frame, axis, index - 1).end : -INFINITY;
        view->own[high] =
            view->is_seam[high] ? (double)tu_fit_span(frame, axis, index + 1).begin : INFINITY;
    }
    view->slack = fmax((double)tu_max(frame->length[0], frame->length[1]) * slack_per_pixel, 1);
}

static bool move_to_picture(const tu_tile_pieces *self)
{
    const tu_tile_fit *frame = &self->frame;
    const tu_move move = tu_move_window(-(int64_t)self->view.box[1], -(int64_t)self->view.box[0],
                                        (tu_size){tu_fit_whole(frame, 0), tu_fit_whole(frame, 1)});
    return self->count == 0 ||
           tu_refit_annotation(self->fields, (tu_size){frame->length[0], frame->length[1]}, &move);
}

static bool fit_masks(tu_tile_pieces *self, const tu_record *tile, const tu_tile_place *place,
                      tu_tile_change change)
{
    return !self->masks ||
           (tu_fit_tile_field(place, tu_record_field(tile, "masks"), change, &self->masks_fit) &&
            (self->masks_fit.axes.rank > 0 ||
             tu_fail("masks has shape %s, which does not match the tile; tfield --drop it",
                     TU_SHAPE_TEXT(&self->masks->shape))));
}

tu_tile_pieces *tu_take_pieces(const tu_record *tile, const tu_tile_place *place,
                               const tu_tile_fit *image, tu_tile_change change)
{
    if (place->grid.axes != 2)
        return tu_fail_null("boxes go with tiles of h and w, not of %s; tfield --drop them",
                            place->layout);
    tu_tile_pieces *self = tu_object_new(sizeof *self, destroy);
    bool keeps_frame = false;
    if (!self || !count_pieces(self, tile) ||
        !read_origins(self, tile, tu_fit_is_resized(image), &keeps_frame) ||
        !copy_fields(self, tile) || !fit_masks(self, tile, place, change))
        return NULL;
    memcpy(self->indices, place->indices, sizeof self->indices);
    self->frame = keeps_frame ? tu_plain_fit(&place->grid) : *image;
    find_view(self);
    return move_to_picture(self) ? self : NULL;
}

static bool have_equal_rows(const tu_tensor *a, const tu_tensor *b)
{
    tu_shape shape = a->shape;
    shape.dim[0] = b->shape.dim[0];
    return tu_shape_equal(&shape, &b->shape);
}

/* Pads all to one shape, and takes the added rows out again. */
static tu_tensor *concatenate_carried(const char *name, tu_tensor *const *parts,
                                      const int64_t *counts, size_t count)
{
    int64_t most = 0;
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        most = tu_max(most, counts[i]);
        total += counts[i];
    }
    const tu_tensor *stacked = tu_stack_carried(name, parts, (int64_t)count, most);
    int64_t *rows = stacked ? tu_alloc((size_t)total, sizeof *rows) : NULL;
    if (!rows)
        return NULL;
    for (int64_t i = 0, at = 0; i < (int64_t)count; i++) {
        for (int64_t row = 0; row < counts[i]; row++)
            rows[at++] = i * most + row;
    }
    const tu_shape shape = tu_shape_fold(&stacked->shape, 2);
    return tu_select_rows(tu_tensor_view(stacked, 0, &shape), rows, total);
}

static bool is_carried(const char *name)
{
    bool is = false;
    for (int i = 0; i < TU_CARRIED_FIELDS; i++)
        is |= strcmp(name, tu_carried_name(i)) == 0;
    return is;
}

tu_tensor *tu_concatenate_rows(const char *name, tu_tensor **parts, const int64_t *counts,
                               size_t count)
{
    bool is_ragged = false;
    bool has_one_type = true;
    for (size_t i = 0; i < count && !is_ragged; i++) {
        is_ragged = !parts[i] || !have_equal_rows(parts[i], parts[0]);
        has_one_type &= is_ragged || parts[i]->dtype == parts[0]->dtype;
    }
    if (is_ragged)
        return is_carried(name) ? concatenate_carried(name, parts, counts, count)
                                : tu_fail_null("the tiles differ in the shape of %s, or in having "
                                               "it; tfield --drop it",
                                               name);
    for (size_t i = 0; !has_one_type && i < count; i++)
        parts[i] = tu_convert(parts[i], TU_F64);
    return tu_concatenate(parts, count, 0);
}
