#include "op/tile/cut.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "io/unicode.h"
#include "op/box/fields.h"
#include "op/image/follow_steps.h"
#include "op/mask/outlines.h"
#include "op/tile/cut_objects.h"
#include "op/tile/fit.h"
#include "op/tile/pixels.h"

enum { MOST_GUESSED_CHANNELS = 4 };

struct tu_cutter {
    const tu_cut_options *options;
    const char *name;
    tu_tile_place place;
    tu_axes axes;
    tu_record *picture; /* With the names that its fields have in tiles. */
    tu_tensor *source;  /* Of the field that gave the grid. */
    const tu_object_cutter *objects;
    tu_space space;
    const char *described; /* The field that has it; NULL if it is unknown. */
};

/* As in tconv: an axis beside the spatial ones is c, and another n. */
static const char *guess_layout(const tu_field *field, int axes)
{
    const tu_shape *shape = &field->tensor->shape;
    if (axes == 0)
        axes = shape->rank == 1 ? 1 : 2;
    const int others = shape->rank - axes;
    if (others < 0 || others > 2)
        return tu_fail_null("tiles of %d axes need %d to %d axes, but %s has shape %s", axes, axes,
                            axes + 2, field->name, TU_SHAPE_TEXT(shape));
    const int64_t last = shape->dim[shape->rank - 1];
    if (others > 0 && last > MOST_GUESSED_CHANNELS && strcmp(field->name, "image") != 0)
        return tu_fail_null("the last axis of %s would be %" PRId64 " channels; say which axis is "
                            "which with --layout, such as %s",
                            TU_SHAPE_TEXT(shape), last,
                            shape->rank == 3 ? "dhw, chw or hwc" : "cdhw, dhwc or nchw");
    return tu_sprintf("%s%s%s", others == 2 ? "n" : "", &"dhw"[TU_MAX_SPATIAL - axes],
                      others > 0 ? "c" : "");
}

/* Leaves it NULL if the record does not say where the field's spatial axes are. */
static bool take_own_layout(const tu_cutter *self, const tu_record *picture, const tu_field *field,
                            const char **layout)
{
    const tu_space space = tu_record_space(picture, field->tensor);
    if (tu_spatial_axes_of(space.layout).count < tu_max(self->options->axes, 1))
        return true;
    *layout = tu_plain_layout(&space, self->options->axes, 'n');
    return *layout || tu_fail("tiles have at most two axes that are not cut, and the layout is %s; "
                              "take one apart with tbatch --split, or choose with tmath",
                              space.layout);
}

static bool measure(tu_cutter *self, const tu_record *picture, const tu_words *fields)
{
    int64_t *whole = self->place.grid.whole;
    const tu_field *leader = fields->count ? tu_record_field(picture, fields->items[0]) : NULL;
    const char *given = self->options->layout;
    if (leader && !given && !take_own_layout(self, picture, leader, &given))
        return false;
    self->place.layout = !leader ? "hw" : given ? given : guess_layout(leader, self->options->axes);
    if (!self->place.layout || !tu_axes_parse(self->place.layout, "nc", &self->axes))
        return false;
    if (!leader)
        return (tu_picture_size(picture, &whole[0], &whole[1]) && self->options->axes % 2 == 0) ||
               tu_fail("it has no picture, and no size of as many axes as the tiles");
    if (!tu_axes_of(&leader->tensor->shape, &self->axes, 0, &self->axes))
        return false;
    for (int axis = 0; axis < self->axes.spatial_count; axis++)
        whole[axis] = leader->tensor->shape.dim[self->axes.spatial[axis]];
    self->source = leader->tensor->source;
    return true;
}

static void lay_grid(tu_cutter *self)
{
    const tu_cut_options *options = self->options;
    tu_tile_grid *grid = &self->place.grid;
    grid->axes = self->axes.spatial_count;
    grid->pads = options->pads;
    for (int axis = 0; axis < grid->axes; axis++) {
        const int at = options->axes ? axis : 0;
        grid->size[axis] =
            grid->pads ? options->size[at] : tu_min(options->size[at], grid->whole[axis]);
        grid->step[axis] = options->size[at] - options->overlap[at];
    }
}

static bool rename_fields(tu_cutter *self, const tu_record *picture)
{
    self->picture = tu_record_copy(picture);
    if (!self->picture || !tu_record_clear(self->picture))
        return false;
    for (size_t i = 0; i < picture->fields.count; i++) {
        const tu_field *field = &picture->fields.items[i];
        /* Each tile's key will have the place of the picture's. */
        if (strcmp(field->name, "key") == 0
                ? !tu_record_add(self->picture, "key", field->tensor)
                : !tu_record_add(self->picture, tu_name_in_tile(field->name), field->tensor))
            return false;
    }
    if (self->space.has_affine && tu_is_in_usual_order(&self->space) &&
        !tu_record_add(self->picture, TU_WHOLE_AFFINE, tu_space_field(&self->space, "affine")))
        return false;
    tu_tensor *key = tu_record_get(picture, "key");
    return !key || tu_record_add(self->picture, TU_SET_ASIDE "key", key);
}

/* "" if it goes to each tile whole, or is cut as part of the objects. */
static const char *layout_of(const tu_cutter *self, const tu_field *field, const tu_words *fields)
{
    if (fields->count > 0 && strcmp(field->name, fields->items[0]) == 0)
        return self->place.layout;
    const bool has_objects = tu_has_objects(self->picture);
    const bool must_fit =
        tu_words_have(fields, field->name) || tu_choice_index("image|mask|masks", field->name) >= 0;
    if (!must_fit && (field->tensor->dtype == TU_TEXT || strstr(field->name, TU_SET_ASIDE) ||
                      (has_objects && tu_is_box_field(field->name))))
        return "";
    const char *layout = tu_layout_to_cut(&self->place, field);
    if (layout && !*layout && must_fit && !tu_shape_equal(&field->tensor->shape, TU_SHAPE(0)))
        return tu_fail_null("%s has shape %s, which does not match %s; tfield --drop or --rename "
                            "sets it aside",
                            field->name, TU_SHAPE_TEXT(&field->tensor->shape),
                            fields->count > 0 ? fields->items[0] : "size");
    return layout;
}

/* Uncut fields are listed too, as one of them may happen to have the shape of a tile. */
static bool choose_fields(tu_cutter *self, const tu_words *fields)
{
    const bool has_objects = tu_has_objects(self->picture);
    tu_tree_builder *list = tu_tree_builder_new();
    if (!list || !tu_tree_add(list, TU_TREE_MAP, tu_string_bytes(""), 0))
        return false;
    for (size_t i = 0; i < self->picture->fields.count; i++) {
        const tu_field *field = &self->picture->fields.items[i];
        const char *layout = layout_of(self, field, fields);
        if (!layout)
            return false;
        if (field->tensor->shape.rank >= self->place.grid.axes &&
            !(has_objects && tu_is_box_field(field->name)) &&
            !(tu_tree_name(list, tu_string_bytes(field->name)) &&
              tu_tree_add(list, TU_TREE_STRING, tu_string_bytes(layout), 0)))
            return false;
    }
    tu_tree_close(list);
    self->place.fields = tu_tree_finish(list);
    return self->place.fields;
}

static bool plan_objects(tu_cutter *self, const tu_words *fields)
{
    const tu_axes *axes = &self->axes;
    if (!tu_has_objects(self->picture))
        return true;
    if (fields->count > 0 && tu_is_box_field(fields->items[0]))
        return tu_fail("%s is no picture, but follows one", fields->items[0]);
    if (axes->spatial_count != 2 || axes->letter[0] != 0 || axes->batch >= 0)
        return tu_fail("boxes, outlines and keypoints go with one picture of h and w, not with %s; "
                       "tfield --drop or --rename sets them aside",
                       self->place.layout);
    self->objects =
        tu_object_cutter_new(self->picture, &self->place.grid, self->options->min_visible);
    return self->objects;
}

static double fill_of(const tu_cutter *self, const char *name)
{
    return tu_choice_index("mask|masks", name) < 0 ? self->options->fill : 0;
}

/* Only the last tiles are filled, and a picture must not fail when others have gone out. */
static bool check_fill(const tu_cutter *self)
{
    TU_EACH_CHILD(field, self->place.fields)
    {
        if (self->options->pads && *field->text &&
            !tu_filled_like(tu_record_get(self->picture, field->name), TU_SHAPE(1),
                            fill_of(self, field->name)))
            return tu_fail_in("%s", field->name);
    }
    return true;
}

const tu_cutter *tu_cutter_new(const tu_record *picture, const tu_words *fields, const char *name,
                               int64_t position, const tu_cut_options *options)
{
    tu_cutter *self = tu_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    *self = (tu_cutter){options,
                        name,
                        {.picture = position, .is_bare = tu_is_bare_but_for_space(picture)},
                        .space = tu_main_space(picture)};
    if (!measure(self, picture, fields))
        return NULL;
    if (tu_space_is_known(&self->space)) {
        self->described = tu_described_field(picture)->name;
        if (!(picture = tu_record_without_space(picture)))
            return NULL;
    }
    lay_grid(self);
    return rename_fields(self, picture) && choose_fields(self, fields) && check_fill(self) &&
                   plan_objects(self, fields)
               ? self
               : NULL;
}

int64_t tu_cutter_tiles(const tu_cutter *cutter)
{
    return tu_tile_count(&cutter->place.grid);
}

/* With zeros in front, so that keys sort as the tiles lie. */
static tu_tensor *key_of(const tu_cutter *self, const int64_t *indices)
{
    const tu_tile_grid *grid = &self->place.grid;
    const char *key = self->name;
    for (int axis = 0; key && axis < grid->axes; axis++) {
        const char letter = self->place.layout[self->axes.spatial[axis]];
        const int digits = snprintf(NULL, 0, "%" PRId64, grid->whole[axis]);
        key = tu_sprintf("%s-%c%0*" PRId64, key,
                         letter == 'd'   ? 'z'
                         : letter == 'h' ? 'y'
                                         : 'x',
                         digits, tu_tile_start(grid, axis, indices[axis]));
    }
    return key ? tu_tensor_string(key) : NULL;
}

static bool crop_fields(const tu_cutter *self, const int64_t *indices, tu_record *tile)
{
    tu_tile_fit fit = tu_plain_fit(&self->place.grid);
    TU_EACH_CHILD(field, self->place.fields)
    {
        if (*field->text && !(tu_axes_parse(field->text, "nc", &fit.axes) &&
                              tu_record_set(tile, field->name,
                                            tu_crop_tile(tu_record_get(tile, field->name), &fit,
                                                         indices, fill_of(self, field->name)))))
            return false;
    }
    return true;
}

static bool follow_size(const tu_tile_grid *grid, tu_record *tile)
{
    const tu_move move = tu_move_window(0, 0, (tu_size){grid->size[0], grid->size[1]});
    const tu_path path = {{grid->whole[0], grid->whole[1]}, &move, 1};
    return grid->axes != 2 || !tu_is_size_of(tu_record_get(tile, "size"), path.from) ||
           tu_follow_size(tile, &path);
}

static bool follow_space(const tu_cutter *self, const int64_t *indices, tu_record *tile)
{
    const char *layout = tu_tree_text(self->place.fields, self->described);
    tu_axes axes = {0};
    if (layout && *layout && !tu_axes_parse(layout, "nc", &axes))
        return false;
    tu_space space = self->space;
    for (int axis = 0; axis < axes.spatial_count; axis++)
        space = tu_space_along(&space, axes.spatial[axis], 1,
                               (double)tu_tile_start(&self->place.grid, axis, indices[axis]));
    return tu_record_add_space(tile, &space);
}

tu_record *tu_cut_tile(const tu_cutter *cutter, int64_t number)
{
    tu_tile_place place = cutter->place;
    tu_tile_indices(&place.grid, number, place.indices);
    tu_tensor *text = tu_tile_place_text(&place);
    tu_record *tile = text ? tu_record_copy(cutter->picture) : NULL;
    if (!tile)
        return NULL;
    text->source = tu_retain(cutter->source);
    return crop_fields(cutter, place.indices, tile) && follow_size(&place.grid, tile) &&
                   (!cutter->described || follow_space(cutter, place.indices, tile)) &&
                   (!cutter->objects || tu_cut_objects(cutter->objects, number, tile)) &&
                   tu_record_set(tile, "key", key_of(cutter, place.indices)) &&
                   tu_record_add(tile, TU_TILE, text)
               ? tile
               : NULL;
}
