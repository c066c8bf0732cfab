#include "op/draw/slices.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_KEPT = 32 << 20,   /* In bytes. Larger slices lose rows and columns to fit, */
    MOST_ALONE = 256 << 20, /* but a lone one keeps its size up to this. */
    LONGEST_ROW_OF_TILES = 16,
};

static int64_t product_of_others(const tu_plane *plane, const tu_shape *shape)
{
    int64_t product = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        product *= tu_plane_has(plane, axis) ? 1 : shape->dim[axis];
    return product;
}

/* The axis that has the most gives way first. */
static tu_shape counts_within(const tu_plane *plane, tu_shape counts, int64_t room)
{
    while (product_of_others(plane, &counts) > room) {
        int most = TU_NO_AXIS;
        for (int axis = 0; axis < counts.rank; axis++) {
            if (!tu_plane_has(plane, axis) && (most < 0 || counts.dim[axis] > counts.dim[most]))
                most = axis;
        }
        counts.dim[most] = tu_min(counts.dim[most] - 1, room);
    }
    return counts;
}

/* Times start with the first, depths lie around the middle, and of a batch the first will do. */
static void narrow_other(tu_slices *self, int axis, int64_t count)
{
    const int64_t length = self->kept.shape.dim[axis];
    const char letter = self->space->layout[axis];
    const bool spreads = letter ? !strchr("nc", letter) : !isnan(self->space->spacing[axis]);
    const int64_t step = spreads ? tu_ceil_div(length, count) : 1;
    count = tu_min(count, tu_ceil_div(length, step));
    const int64_t first = spreads && letter != 't' ? (length - 1 - (count - 1) * step) / 2 : 0;
    self->is_spread |= step > 1;
    tu_arrangement_narrow(&self->kept, axis, first, count, step);
}

static void thin_out(tu_slices *self, size_t item_size)
{
    const int64_t size =
        tu_shape_product(&self->kept.shape, 0, self->kept.shape.rank) * (int64_t)item_size;
    if (size <= (self->count == 1 ? MOST_ALONE : MOST_KEPT))
        return;
    const int64_t *dim = self->kept.shape.dim;
    const int rows = self->plane->rows;
    const int columns = self->plane->columns;
    /* A picture keeps its proportions, and a long heat map its few rows. */
    const double excess = (double)size / MOST_KEPT;
    const double ratio =
        self->model.kind == TU_PANEL_IMAGE ? 1 : (double)dim[rows] / (double)dim[columns];
    const int64_t down = (int64_t)ceil(fmin(fmax(sqrt(excess * ratio), 1), excess));
    const int64_t across = ratio == 1 ? down : (int64_t)ceil(excess / (double)down);
    tu_arrangement_narrow(&self->kept, rows, 0, tu_ceil_div(dim[rows], down), down);
    tu_arrangement_narrow(&self->kept, columns, 0, tu_ceil_div(dim[columns], across), across);
    self->model.pixel_width *= (double)across;
    self->model.x_step *= (double)across;
    self->model.y_step *= (double)down;
    self->model.stretch *= (double)down / (double)across;
}

tu_slices tu_choose_slices(const tu_tensor *values, const tu_plane *plane, const tu_space *space,
                           int64_t room)
{
    tu_slices self = {plane, space, tu_arrangement_of(&values->shape),
                      .all = product_of_others(plane, &values->shape), .model = plane->model};
    const tu_shape counts = counts_within(plane, values->shape, room);
    int64_t last = 1;
    for (int axis = 0; axis < counts.rank; axis++) {
        if (tu_plane_has(plane, axis))
            continue;
        narrow_other(&self, axis, counts.dim[axis]);
        last = self.kept.shape.dim[axis] > 1 ? self.kept.shape.dim[axis] : last;
    }
    self.count = product_of_others(plane, &self.kept.shape);
    self.model.row_length = last < self.count && last <= LONGEST_ROW_OF_TILES ? last : 0;
    thin_out(&self, values->item_size);
    return self;
}

bool tu_slices_are_whole(const tu_slices *slices)
{
    const tu_plane *plane = slices->plane;
    return slices->all == 1 && plane->rows < plane->columns && !plane->flips_rows &&
           !plane->flips_columns && slices->kept.step[plane->columns] == 1;
}

/* A pipe gives its elements in its own order, so all that is kept of them is read at once. */
static tu_tensor *keep(tu_tensor *values, const tu_arrangement *kept)
{
    tu_tensor *arranged = tu_stored_arranged(values, kept);
    return tu_is_read_once(arranged) ? tu_settled(arranged) : arranged;
}

tu_tensor *tu_keep_slices(const tu_slices *slices, tu_tensor *values)
{
    return keep(values, &slices->kept);
}

bool tu_keep_mask_slices(const tu_slices *slices, const tu_tensor *values, tu_tensor *mask,
                         tu_tensor **kept)
{
    const int channels = slices->plane->channels;
    tu_shape shape = values->shape;
    tu_shape without = shape;
    tu_arrangement arrangement = slices->kept;
    if (channels != TU_NO_AXIS) {
        shape.dim[channels] = arrangement.shape.dim[channels] = 1;
        tu_shape_remove(&without, channels);
    }
    *kept = NULL;
    if (!mask || mask == values || mask->dtype == TU_TEXT ||
        !(tu_shape_equal(&mask->shape, &shape) || tu_shape_equal(&mask->shape, &without)))
        return true;
    *kept = keep(tu_is_stored(mask) ? tu_stored_reshaped(mask, &shape)
                                    : tu_tensor_view(mask, 0, &shape),
                 &arrangement);
    return *kept;
}

static tu_section section_at(const tu_slices *slices, const tu_shape *shape, int64_t index)
{
    tu_section section = tu_section_all(shape);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (tu_plane_has(slices->plane, axis))
            continue;
        section.along[axis] = (tu_range){index % shape->dim[axis], index % shape->dim[axis] + 1};
        index /= shape->dim[axis];
    }
    return section;
}

tu_tensor *tu_slice_at(const tu_slices *slices, const tu_tensor *kept, int64_t index,
                       bool has_channels)
{
    const tu_plane *plane = slices->plane;
    const tu_section section = section_at(slices, &kept->shape, index);
    tu_tensor *slice = tu_read_section(kept, &section);
    if (!slice)
        return NULL;
    const int64_t *dim = slice->shape.dim;
    tu_arrangement turned = {{2, {dim[plane->rows], dim[plane->columns]}},
                             .from = {plane->rows, plane->columns, plane->channels},
                             .step = {1, 1, 1}};
    if (has_channels && plane->channels != TU_NO_AXIS)
        turned.shape.dim[turned.shape.rank++] = dim[plane->channels];
    const bool flips[] = {plane->flips_rows, plane->flips_columns};
    for (int axis = 0; axis < 2; axis++) {
        const int64_t length = turned.shape.dim[axis];
        if (flips[axis])
            tu_arrangement_narrow(&turned, axis, length - 1, length, -1);
    }
    return tu_settled(tu_stored_arranged(slice, &turned));
}

const char *tu_slice_title(const tu_slices *slices, int64_t index)
{
    const tu_section section = section_at(slices, &slices->kept.shape, index);
    const tu_space *space = slices->space;
    tu_text *title = tu_text_new();
    for (int axis = 0; title && slices->all > 1 && axis < section.rank; axis++) {
        if (tu_plane_has(slices->plane, axis))
            continue;
        const int64_t at =
            slices->kept.start[axis] + section.along[axis].begin * slices->kept.step[axis];
        const char letter = space->layout[axis];
        if (!letter) {
            tu_text_printf(title, "[%" PRId64 "]", at);
        } else if (slices->kept.shape.dim[axis] > 1 || slices->kept.step[axis] > 1) {
            tu_text_printf(title, "%s%c=%" PRId64, title->length ? " " : "", letter, at);
            const char *unit = letter == 't' ? "s" : space->unit;
            if (!isnan(space->spacing[axis]) && *unit)
                tu_text_printf(title, " (%.4g %s)", (double)at * space->spacing[axis], unit);
        }
    }
    return title ? tu_text_string(title) : NULL;
}
