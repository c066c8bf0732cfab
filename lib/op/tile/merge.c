/* From the pieces of all tiles to the objects of the picture. */
#include <string.h>

#include "core/element.h"
#include "core/hash.h"
#include "op/box/fields.h"
#include "op/box/order.h"
#include "op/box/oriented.h"
#include "op/image/follow_steps.h"
#include "op/tile/pieces.h"
#include "op/tile/pixels.h"
#include "op/tile/unite.h"

typedef struct {
    const tu_tile_pieces *tile;
    int64_t row; /* In the tile. */
    tu_piece_origin origin;
} piece;

typedef struct {
    int64_t *rows; /* Of the pieces that give its geometry. */
    int64_t count;
    bool is_unchanged;
} object;

typedef struct {
    int64_t count;
    piece *pieces;
    const tu_tile_view **views;
    tu_record *fields; /* With a row for each piece. */
    bool has_boxes;
    tu_box_list list;
    tu_piece_geometry geometry;
    int64_t *next; /* Links the pieces of each object in a ring. */

    int64_t object_count;
    object *objects;
    int64_t *best; /* The piece that gives each object its score, label and the like. */
} merging;

/* box_tile stays in the tiles, where it is padded less. */
static bool gather_field(merging *self, tu_tile_pieces *const *tiles, size_t count,
                         const char *name)
{
    TU_SCOPE;
    if (strcmp(name, TU_BOX_TILE) == 0 || tu_record_get(self->fields, name))
        return true;
    tu_tensor **parts = tu_alloc(count, sizeof(tu_tensor *));
    int64_t *counts = tu_alloc(count, sizeof *counts);
    for (size_t i = 0; parts && counts && i < count; i++) {
        parts[i] = tu_record_get(tiles[i]->fields, name);
        counts[i] = tiles[i]->count;
    }
    return parts && counts &&
           tu_record_add(self->fields, name, tu_concatenate_rows(name, parts, counts, count));
}

static bool have_one_frame(const tu_tile_pieces *a, const tu_tile_pieces *b)
{
    if (!a->masks != !b->masks ||
        (a->masks && (a->masks->dtype != b->masks->dtype ||
                      memcmp(a->masks_fit.length, b->masks_fit.length, 2 * sizeof(int64_t)) != 0)))
        return tu_fail("the tiles differ in the type or size of masks, or in having them");
    return memcmp(a->frame.length, b->frame.length, 2 * sizeof(int64_t)) == 0 ||
           tu_fail("the boxes of only some tiles have followed their resized image");
}

static bool gather(merging *self, tu_tile_pieces *const *tiles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        self->count += tiles[i]->count;
    self->pieces = tu_alloc((size_t)self->count, sizeof *self->pieces);
    self->views = tu_alloc((size_t)self->count, sizeof(tu_tile_view *));
    self->fields = tu_record_new();
    if (!self->pieces || !self->views || !self->fields)
        return false;
    for (size_t i = 0, at = 0; i < count; i++) {
        const tu_tile_pieces *tile = tiles[i];
        if (!have_one_frame(tile, tiles[0]))
            return false;
        for (int64_t row = 0; row < tile->count; row++, at++) {
            self->pieces[at] = (piece){tile, row, ((tu_piece_origin *)tile->origins->data)[row]};
            self->views[at] = &tile->view;
        }
        for (size_t k = 0; k < tile->fields->fields.count; k++) {
            if (!gather_field(self, tiles, count, tile->fields->fields.items[k].name))
                return false;
        }
    }
    return true;
}

/* Pieces without boxes know their objects, so empty boxes can stand in. */
static bool read_geometry(merging *self)
{
    const tu_tile_fit *fit = &self->pieces[0].tile->frame;
    const tu_size frame = {tu_fit_whole(fit, 0), tu_fit_whole(fit, 1)};
    const tu_tensor *labels = tu_record_get(self->fields, "labels");
    const tu_tensor *scores = tu_record_get(self->fields, "scores");
    const tu_box_uses uses = {!scores || scores->count == self->count, !labels};
    tu_tensor *corners = NULL;
    self->has_boxes = tu_record_get(self->fields, "boxes");
    if ((!self->has_boxes && !tu_record_add(self->fields, "boxes",
                                            tu_tensor_zeros(TU_F32, TU_SHAPE(self->count, 4)))) ||
        !tu_box_list_read(self->fields, "boxes", uses, &self->list) ||
        !tu_find_oriented(self->fields, &corners))
        return false;
    if (!self->list.scores)
        self->list.scores = tu_alloc((size_t)self->count, sizeof(double));
    self->geometry = (tu_piece_geometry){self->fields, self->list.boxes, NULL,
                                         corners ? corners->data : NULL, frame};
    return self->list.scores && (tu_outline_rows(self->fields) == 0 ||
                                 (self->geometry.outlines = tu_read_outlines(
                                      self->fields, self->count, frame.height, frame.width)));
}

static const uint64_t *find_kinds(const merging *self)
{
    const tu_tensor *labels = tu_record_get(self->fields, "labels");
    const size_t size = labels ? tu_tensor_row_size(labels) : 0;
    uint64_t *kinds = tu_alloc((size_t)self->count, sizeof *kinds);
    for (size_t i = 0; kinds && i < (size_t)self->count; i++) {
        if (labels)
            kinds[i] = tu_hash_bytes(0, (const char *)labels->data + i * size, size);
        else if (self->list.labels)
            kinds[i] = (uint64_t)self->list.labels[i];
    }
    return kinds;
}

/* A detector may see things in the filling of a padded tile. */
static bool is_in_picture(const merging *self, int64_t row)
{
    const double *box = self->list.boxes[row];
    const tu_size frame = self->geometry.frame;
    return !self->pieces[row].tile->frame.grid.pads ||
           (box[0] < (double)frame.width && box[1] < (double)frame.height);
}

/* Links the pieces, and lists them in `order`: by their objects if they know them, else the best
 * first. Returns how many there are, or -1. */
static int64_t link_pieces(merging *self, double least_overlap, tu_ranked *order)
{
    tu_box_list *unknown = &self->list;
    int64_t known = 0;
    unknown->count = 0;
    for (int64_t row = 0; row < self->count; row++) {
        self->next[row] = row;
        if (self->pieces[row].origin.object >= 0)
            order[known++] = (tu_ranked){(uint64_t)self->pieces[row].origin.object, row};
        else if (is_in_picture(self, row))
            unknown->rows[unknown->count++] = row;
    }
    const tu_matching matching = {unknown,
                                  self->views,
                                  find_kinds(self),
                                  self->geometry.outlines,
                                  self->geometry.corners,
                                  self->geometry.frame,
                                  least_overlap};
    if (!matching.kinds || !tu_sort_ranked(order, known) ||
        !tu_sort_by_score(unknown->rows, unknown->count, unknown->scores) ||
        !tu_match_pieces(&matching, self->next))
        return -1;
    for (int64_t i = 1; i < known; i++) {
        if (order[i].key == order[i - 1].key) {
            self->next[order[i].row] = self->next[order[i - 1].row];
            self->next[order[i - 1].row] = order[i].row;
        }
    }
    for (int64_t i = 0; i < unknown->count; i++)
        order[known + i].row = unknown->rows[i];
    return known + unknown->count;
}

static bool is_cut(const merging *self, int64_t row)
{
    bool is = false;
    for (int side = 0; side < 4; side++)
        is |= tu_is_cut_at(self->views[row], self->list.boxes[row], side);
    return is;
}

/* Whether the piece shows some of its object that the tile of `base` does not. */
static bool sees_more(const merging *self, int64_t row, int64_t base)
{
    const tu_tile_view *view = self->views[base];
    const double *box = self->list.boxes[row];
    bool does = false;
    for (int side = 0; side < 4; side++) {
        const double beyond = side < 2 ? view->box[side] - box[side] : box[side] - view->box[side];
        const bool is_open = tu_is_cut_at(view, self->list.boxes[base], side);
        does |= view->is_seam[side] && beyond > (is_open ? 0 : view->slack);
    }
    return does;
}

/* The best whole view of an object is better than a union, which adds up the errors of all. */
static object choose_pieces(const merging *self, int64_t first, int64_t *rows)
{
    const double *scores = self->list.scores;
    int64_t base = first;
    for (int64_t row = self->next[first]; row != first; row = self->next[row]) {
        if (is_cut(self, row) != is_cut(self, base) ? is_cut(self, base)
                                                    : scores[row] > scores[base])
            base = row;
    }
    const tu_piece_origin origin = self->pieces[base].origin;
    object chosen = {rows, 1, origin.is_unchanged};
    rows[0] = base;
    for (int64_t row = self->next[base]; row != base; row = self->next[row]) {
        chosen.is_unchanged &= self->pieces[row].origin.is_unchanged;
        if (origin.object >= 0 || sees_more(self, row, base))
            rows[chosen.count++] = row;
    }
    return chosen;
}

static bool find_objects(merging *self, double least_overlap)
{
    const size_t count = (size_t)self->count;
    tu_ranked *order = tu_alloc(count, sizeof *order);
    bool *is_taken = tu_alloc(count, sizeof *is_taken);
    int64_t *rows = tu_alloc(count, sizeof *rows);
    self->next = tu_alloc(count, sizeof *self->next);
    self->best = tu_alloc(count, sizeof *self->best);
    self->objects = tu_alloc(count, sizeof *self->objects);
    if (!order || !is_taken || !rows || !self->next || !self->best || !self->objects)
        return false;
    const int64_t listed = link_pieces(self, least_overlap, order);
    for (int64_t i = 0; i < listed; i++) {
        const int64_t first = order[i].row;
        if (is_taken[first])
            continue;
        int64_t *best = &self->best[self->object_count];
        *best = first;
        for (int64_t row = first; !is_taken[row]; row = self->next[row]) {
            is_taken[row] = true;
            *best = self->list.scores[row] > self->list.scores[*best] ? row : *best;
        }
        self->objects[self->object_count] = choose_pieces(self, first, rows);
        rows += self->objects[self->object_count++].count;
    }
    return listed >= 0;
}

/* NULL, and no error, unless the object has come back as it left. */
static bool unpack(const merging *self, const object *own, tu_geometry_field kind, tu_tensor **row)
{
    const piece *base = &self->pieces[own->rows[0]];
    *row = NULL;
    return !own->is_unchanged ||
           tu_unpack_origin(tu_record_get(base->tile->fields, TU_BOX_TILE), base->row, kind, row);
}

/* Cuts off what lies in a tile's filling, and takes any further columns from the best piece. */
static bool finish_box(const merging *self, int64_t best, tu_record *shape)
{
    const tu_tensor *boxes = tu_record_get(self->fields, "boxes");
    const int64_t columns = boxes->shape.dim[1];
    const bool pads = self->pieces[0].tile->frame.grid.pads;
    if (!pads && columns == 4)
        return true;
    tu_tensor *box = tu_open_values(tu_record_get(shape, "boxes"));
    if (box && pads)
        *(tu_bounds *)box->data = tu_confine_bounds(*(tu_bounds *)box->data, self->geometry.frame);
    for (int64_t i = 4; box && i < columns; i++)
        ((double *)box->data)[i] = tu_real_at(boxes, best * columns + i);
    return tu_store_reals(shape, "boxes", box);
}

static bool shape_object(const merging *self, size_t index, tu_record *shape)
{
    TU_SCOPE;
    const object *own = &self->objects[index];
    if (!tu_unite_pieces(&self->geometry, own->rows, own->is_unchanged ? 1 : own->count, shape) ||
        !finish_box(self, self->best[index], shape))
        return false;
    for (tu_geometry_field kind = 0; own->is_unchanged && kind < TU_GEOMETRY_MASKS; kind++) {
        const char *name = tu_geometry_names[kind];
        tu_tensor *row = NULL;
        if (tu_record_get(shape, name) &&
            (!unpack(self, own, kind, &row) || (row && !tu_record_set(shape, name, row))))
            return false;
    }
    return true;
}

static bool set_geometry(const merging *self, tu_record *merged)
{
    TU_SCOPE;
    const size_t count = (size_t)self->object_count;
    tu_record **shapes = tu_alloc(count, sizeof(tu_record *));
    tu_tensor **parts = tu_alloc(count, sizeof(tu_tensor *));
    int64_t *ones = tu_alloc(count, sizeof *ones);
    if (!shapes || !parts || !ones)
        return false;
    for (size_t i = 0; i < count; i++) {
        ones[i] = 1;
        if (!(shapes[i] = tu_record_new()) || !shape_object(self, i, shapes[i]))
            return false;
    }
    for (tu_geometry_field kind = 0; count > 0 && kind < TU_GEOMETRY_MASKS; kind++) {
        const char *name = tu_geometry_names[kind];
        for (size_t i = 0; i < count; i++)
            parts[i] = tu_record_get(shapes[i], name);
        if (parts[0] && !tu_record_set(merged, name, tu_concatenate_rows(name, parts, ones, count)))
            return false;
    }
    return true;
}

static bool lay_mask(const merging *self, const object *own, tu_tensor *plane)
{
    TU_SCOPE;
    tu_tensor *copy = NULL;
    if (!plane || !unpack(self, own, TU_GEOMETRY_MASKS, &copy))
        return false;
    if (copy && copy->dtype == plane->dtype && tu_shape_equal(&copy->shape, &plane->shape))
        return memcpy(plane->data, copy->data, tu_tensor_size(copy));
    for (int64_t i = 0; i < own->count; i++) {
        const piece *part = &self->pieces[own->rows[i]];
        const tu_tensor *mask =
            tu_tensor_rows(part->tile->masks, (tu_range){part->row, part->row + 1});
        if (!mask || !tu_lay_tile(&(tu_mosaic){plane, part->tile->masks_fit, TU_LAY_NONZERO}, mask,
                                  part->tile->indices))
            return false;
    }
    return true;
}

static bool set_masks(const merging *self, const tu_tile_pieces *model, tu_record *merged)
{
    if (!model->masks)
        return true;
    tu_shape shape = tu_fit_shape(&model->masks_fit, &model->masks->shape);
    shape.dim[0] = self->object_count;
    tu_tensor *masks = tu_filled_like(model->masks, &shape, 0);
    for (int64_t i = 0; masks && i < self->object_count; i++) {
        if (!lay_mask(self, &self->objects[i], tu_tensor_rows(masks, (tu_range){i, i + 1})))
            return false;
    }
    return tu_record_set(merged, "masks", masks);
}

tu_record *tu_merge_pieces(tu_tile_pieces *const *tiles, size_t count, double least_overlap)
{
    merging self = {0};
    if (!gather(&self, tiles, count) ||
        (self.count > 0 && !(read_geometry(&self) && find_objects(&self, least_overlap))))
        return NULL;
    tu_record *merged = tu_record_copy(self.fields);
    const bool ok = merged && tu_select_box_fields(merged, self.best, self.object_count) &&
                    set_geometry(&self, merged) && set_masks(&self, tiles[0], merged) &&
                    (self.count == 0 || self.has_boxes || tu_record_remove(merged, "boxes"));
    return ok ? merged : NULL;
}
