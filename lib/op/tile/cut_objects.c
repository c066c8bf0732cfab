#include "op/tile/cut_objects.h"

#include <string.h>

#include "op/array/join.h"
#include "op/box/fields.h"
#include "op/cast.h"
#include "op/image/follow_steps.h"
#include "op/tile/origin.h"
#include "op/tile/pixels.h"
#include "op/tile/place.h"

/* Each object's row in the picture. No format would give this name. */
#define ROWS "box_\x1frow"

struct tu_object_cutter {
    const tu_tile_grid *grid;
    tu_following following;
    int64_t count;
    bool has_boxes;
    const tu_tensor *masks; /* Kept apart, since choosing rows would copy whole planes. */
    tu_record *objects;     /* The other per-box fields. */
    const tu_origins *origins;

    /* An object of no size, or outside the picture, would be in no tile. It goes to the nearest,
     * and a pixel of that stands in for its box meanwhile. */
    bool *is_stray;
    const tu_tensor *given_boxes;

    TU_ARRAY(tu_ranked) visits; /* A tile's number and an object that may show in it; sorted. */
};

static const tu_tensor *first_geometry(const tu_record *record)
{
    const tu_tensor *field = NULL;
    for (tu_geometry_field kind = 0; !field && kind <= TU_GEOMETRY_PARTS; kind++)
        field = tu_record_get(record, tu_geometry_names[kind]);
    return field;
}

bool tu_has_objects(const tu_record *record)
{
    return first_geometry(record);
}

static tu_size frame_of(const int64_t *lengths)
{
    return (tu_size){lengths[0], lengths[1]};
}

/* Objects without boxes are taken to reach anywhere. */
static bool gather_objects(tu_object_cutter *self, const tu_record *picture)
{
    tu_tensor *rows = tu_tensor_new(TU_I64, TU_SHAPE(self->count));
    self->objects = rows ? tu_record_new() : NULL;
    for (int64_t i = 0; self->objects && i < self->count; i++)
        ((int64_t *)rows->data)[i] = i;
    for (size_t i = 0; self->objects && i < picture->fields.count; i++) {
        const tu_field *field = &picture->fields.items[i];
        if (tu_is_box_field(field->name) && !(self->masks && strcmp(field->name, "masks") == 0) &&
            !tu_record_add(self->objects, field->name, field->tensor))
            return false;
    }
    const double all[] = {0, 0, (double)self->grid->whole[1], (double)self->grid->whole[0]};
    return self->objects && tu_record_add(self->objects, ROWS, rows) &&
           (self->has_boxes || tu_record_add(self->objects, "boxes",
                                             tu_repeat(tu_tensor_from(TU_F64, TU_SHAPE(1, 4), all),
                                                       0, self->count, false)));
}

/* Cutting once at the picture's own edge also checks every field. */
static bool find_strays(tu_object_cutter *self)
{
    self->is_stray = tu_alloc((size_t)self->count, sizeof *self->is_stray);
    TU_SCOPE;
    const tu_size frame = frame_of(self->grid->whole);
    const tu_move stay = tu_move_window(0, 0, frame);
    tu_record *seen = self->is_stray ? tu_record_copy(self->objects) : NULL;
    if (!seen || !tu_follow_path(seen, &(tu_path){frame, &stay, 1}, &(tu_following){0}))
        return false;
    const tu_tensor *rows = tu_record_get(seen, ROWS);
    memset(self->is_stray, true, (size_t)self->count);
    for (int64_t i = 0; i < rows->count; i++)
        self->is_stray[((const int64_t *)rows->data)[i]] = false;
    return true;
}

static bool add_visits(tu_object_cutter *self, int64_t object, const double reach[4])
{
    const tu_range rows = tu_tiles_between(self->grid, 0, reach[1], reach[3]);
    const tu_range columns = tu_tiles_between(self->grid, 1, reach[0], reach[2]);
    for (int64_t y = rows.begin; y < rows.end; y++) {
        for (int64_t x = columns.begin; x < columns.end; x++) {
            const int64_t number = tu_tile_number(self->grid, (int64_t[]){y, x});
            if (!tu_array_push(&self->visits, (tu_ranked){(uint64_t)number, object}))
                return false;
            if (self->is_stray[object])
                return true;
        }
    }
    return true;
}

static void stand_in(const tu_tile_grid *grid, double box[4])
{
    for (int side = 0; side < 2; side++) {
        box[side] = floor(tu_confine(box[side], 0, (double)grid->whole[!side] - 1));
        box[side + 2] = box[side] + 1;
    }
}

static bool visit_tiles(tu_object_cutter *self, int64_t object, double box[4])
{
    TU_SCOPE;
    if (self->is_stray[object]) {
        stand_in(self->grid, box);
        return self->following.min_visible > 0 || add_visits(self, object, box);
    }
    tu_outline outline;
    if (!tu_outline_at(self->objects, object, self->grid->whole[0], self->grid->whole[1], &outline))
        return false;
    double reach[4];
    memcpy(reach, box, sizeof reach);
    if (tu_outline_area(&outline) > 0)
        tu_outline_bounds(&outline, reach);
    for (int side = 0; side < 4; side++)
        reach[side] = side < 2 ? fmin(reach[side], box[side]) : fmax(reach[side], box[side]);
    return add_visits(self, object, reach);
}

static bool plan_visits(tu_object_cutter *self)
{
    self->given_boxes = tu_convert(tu_record_get(self->objects, "boxes"), TU_F64);
    tu_tensor *boxes = tu_tensor_copy(self->given_boxes);
    for (int64_t i = 0; boxes && i < self->count; i++) {
        if (!visit_tiles(self, i, (double *)boxes->data + 4 * i))
            return false;
    }
    return boxes && tu_store_reals(self->objects, "boxes", boxes) &&
           tu_sort_ranked(self->visits.items, (int64_t)self->visits.count);
}

const tu_object_cutter *tu_object_cutter_new(const tu_record *picture, const tu_tile_grid *grid,
                                             double min_visible)
{
    const tu_shape *shape = &first_geometry(picture)->shape;
    tu_object_cutter *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->visits))
        return NULL;
    self->grid = grid;
    self->following.min_visible = min_visible;
    self->count = shape->rank > 0 ? shape->dim[0] : 0;
    self->has_boxes = tu_record_get(picture, "boxes");
    self->masks = tu_find_objects(picture, "masks");
    const bool ok = tu_check_box_fields(picture, self->count) && gather_objects(self, picture) &&
                    (self->count == 0 || (find_strays(self) && plan_visits(self))) &&
                    (self->origins = tu_pack_origins(picture, self->count));
    return ok ? self : NULL;
}

static size_t first_visit(const tu_object_cutter *self, int64_t number)
{
    size_t low = 0;
    for (size_t high = self->visits.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (self->visits.items[middle].key < (uint64_t)number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static tu_record *visitors_of(const tu_object_cutter *self, int64_t number)
{
    const size_t first = first_visit(self, number);
    const size_t count = first_visit(self, number + 1) - first;
    int64_t *rows = tu_alloc(count, sizeof *rows);
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = self->visits.items[first + i].row;
    tu_record *visitors = rows ? tu_record_copy(self->objects) : NULL;
    return visitors && tu_select_box_fields(visitors, rows, (int64_t)count) ? visitors : NULL;
}

static bool return_strays(const tu_object_cutter *self, tu_record *pieces, const tu_move *move)
{
    const tu_tensor *rows = tu_record_get(pieces, ROWS);
    tu_tensor *boxes = tu_open_values(tu_record_get(pieces, "boxes"));
    for (int64_t corner = 0; boxes && corner < 2 * rows->count; corner++) {
        const int64_t object = ((const int64_t *)rows->data)[corner / 2];
        const tu_point *given = (const tu_point *)self->given_boxes->data + 2 * object;
        if (self->is_stray[object])
            ((tu_point *)boxes->data)[corner] = tu_move_point(move, given[corner % 2]);
    }
    return tu_store_reals(pieces, "boxes", boxes);
}

static tu_tensor *crop_masks(const tu_object_cutter *self, const tu_tensor *rows,
                             const int64_t *indices)
{
    const tu_tile_fit fit = tu_plain_fit(self->grid);
    tu_tensor *masks =
        tu_tensor_like(self->masks, TU_SHAPE(rows->count, fit.length[0], fit.length[1]));
    for (int64_t i = 0; masks && i < rows->count; i++) {
        TU_SCOPE;
        tu_tensor *plane = tu_tensor_row(self->masks, ((const int64_t *)rows->data)[i]);
        const tu_tensor *crop = tu_crop_tile(plane, &fit, indices, 0);
        if (!crop)
            return NULL;
        memcpy((char *)masks->data + (size_t)i * tu_tensor_size(crop), crop->data,
               tu_tensor_size(crop));
    }
    return masks;
}

static bool hand_over(const tu_record *pieces, tu_record *tile)
{
    for (size_t i = 0; i < pieces->fields.count; i++) {
        const tu_field *field = &pieces->fields.items[i];
        if (tu_record_get(tile, field->name) && !tu_record_set(tile, field->name, field->tensor))
            return false;
    }
    return true;
}

bool tu_cut_objects(const tu_object_cutter *cutter, int64_t number, tu_record *tile)
{
    const tu_tile_grid *grid = cutter->grid;
    int64_t indices[TU_MAX_SPATIAL];
    tu_tile_indices(grid, number, indices);
    const tu_move move = tu_move_window(tu_tile_start(grid, 0, indices[0]),
                                        tu_tile_start(grid, 1, indices[1]), frame_of(grid->size));
    const tu_path path = {frame_of(grid->whole), &move, 1};
    tu_record *pieces = visitors_of(cutter, number);
    if (!pieces || (cutter->count > 0 && !(tu_follow_path(pieces, &path, &cutter->following) &&
                                           return_strays(cutter, pieces, &move))))
        return false;
    const tu_tensor *rows = tu_record_get(pieces, ROWS);
    return hand_over(pieces, tile) &&
           (!cutter->masks || tu_record_set(tile, "masks", crop_masks(cutter, rows, indices))) &&
           tu_record_add(tile, TU_BOX_TILE,
                         tu_describe_pieces(cutter->origins, tile, rows->data, rows->count));
}
