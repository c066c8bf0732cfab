#include "op/tile/place.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "core/hash.h"
#include "op/image/trace.h"

#define OPENING "{\"picture\":"
#define NESTED "/outer"

static const int64_t longest_axis = (int64_t)1 << 46;

bool tu_is_in_usual_order(const tu_space *space)
{
    const tu_spatial_axes axes = tu_spatial_axes_of(space->layout);
    for (int i = 1; i < axes.count; i++) {
        if (space->layout[axes.axis[i]] < space->layout[axes.axis[i - 1]])
            return false;
    }
    return axes.count > 0;
}

static void print_list(tu_text *json, const char *name, const int64_t *values, int count)
{
    tu_tree_print_name(json, name);
    for (int i = 0; i < count; i++)
        tu_text_printf(json, "%c%" PRId64, i ? ',' : '[', values[i]);
    tu_text_printf(json, "]");
}

tu_tensor *tu_tile_place_text(const tu_tile_place *place)
{
    const tu_tile_grid *grid = &place->grid;
    tu_text *json = tu_text_new();
    if (!json)
        return NULL;
    int64_t starts[TU_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < grid->axes; axis++)
        starts[axis] = tu_tile_start(grid, axis, place->indices[axis]);
    tu_text_printf(json, OPENING "%" PRId64 ",\"layout\":\"%s\"", place->picture, place->layout);
    print_list(json, "whole", grid->whole, grid->axes);
    print_list(json, "size", grid->size, grid->axes);
    print_list(json, "step", grid->step, grid->axes);
    tu_text_printf(json, "%s%s,\"fields\":", grid->pads ? ",\"padded\":true" : "",
                   place->is_bare ? ",\"bare\":true" : "");
    tu_tree_print_json(json, place->fields);
    print_list(json, "at", starts, grid->axes);
    tu_text_printf(json, "}");
    const char *text = tu_text_string(json);
    return text ? tu_tensor_string(text) : NULL;
}

static bool read_list(const tu_tree *place, const char *name, int count, int64_t *values)
{
    const tu_tree *list = tu_tree_get(place, name);
    if (!list || list->count != (size_t)count)
        return false;
    TU_EACH_CHILD(item, list)
    {
        if (!tu_tree_int(item, name, values) || *values < 0 || *values++ > longest_axis)
            return false;
    }
    return true;
}

static bool read_grid(const tu_tree *tree, tu_tile_place *place)
{
    tu_tile_grid *grid = &place->grid;
    int64_t starts[TU_MAX_SPATIAL] = {0};
    if (!read_list(tree, "whole", grid->axes, grid->whole) ||
        !read_list(tree, "size", grid->axes, grid->size) ||
        !read_list(tree, "step", grid->axes, grid->step) ||
        !read_list(tree, "at", grid->axes, starts))
        return false;
    int64_t tiles = 1;
    for (int axis = 0; axis < grid->axes; axis++) {
        const bool is_cut = grid->size[axis] < grid->whole[axis];
        if (grid->step[axis] == 0 || (is_cut && grid->step[axis] > grid->size[axis]) ||
            (grid->pads ? grid->size[axis] == 0 : grid->size[axis] > grid->whole[axis]) ||
            __builtin_mul_overflow(tiles, tu_tiles_along(grid, axis), &tiles))
            return false;
        const int64_t index = tu_ceil_div(starts[axis], grid->step[axis]);
        if (index >= tu_tiles_along(grid, axis) || tu_tile_start(grid, axis, index) != starts[axis])
            return false;
        place->indices[axis] = index;
    }
    return true;
}

static bool parse_place(tu_bytes text, tu_tile_place *place)
{
    const tu_tree *tree = tu_tree_from_json(text);
    *place = (tu_tile_place){.grid.pads = tu_tree_get(tree, "padded") != NULL,
                             .layout = tu_tree_text(tree, "layout"),
                             .fields = tu_tree_get(tree, "fields"),
                             .is_bare = tu_tree_get(tree, "bare") != NULL};
    tu_axes axes;
    if (!place->layout || !tu_axes_parse(place->layout, "nc", &axes))
        return false;
    place->grid.axes = axes.spatial_count;
    return tu_tree_int(tu_tree_get(tree, "picture"), "picture", &place->picture) &&
           read_grid(tree, place);
}

static bool is_place(const tu_tensor *field)
{
    return field && field->dtype == TU_TEXT && field->count > 0 &&
           field->item_size > strlen(OPENING) && memcmp(field->data, OPENING, strlen(OPENING)) == 0;
}

bool tu_read_tile_place(const tu_record *tile, tu_tile_place *place)
{
    const tu_tensor *field = tu_record_get(tile, TU_TILE);
    if (!is_place(field))
        return tu_fail("it lacks the field " TU_TILE ", by which ttile --size says where a tile "
                       "belongs; streams and .npz files keep it, but not pictures' files, COCO, "
                       "YOLO, VOC or a bare tensor");
    if (field->shape.rank > 0)
        return tu_fail("it is a batch of tiles; tbatch --split takes it apart");
    return parse_place(tu_text_at(field, 0), place) ||
           tu_fail("its field " TU_TILE " is not as ttile wrote it");
}

static uint64_t hash_field(uint64_t hash, const tu_tensor *field)
{
    for (int64_t i = 0; field && field->dtype == TU_TEXT && i < field->count; i++)
        hash = tu_hash_bytes(hash, tu_text_at(field, i).data, tu_text_at(field, i).size);
    return field && field->dtype != TU_TEXT
               ? tu_hash_bytes(hash, field->data, tu_tensor_size(field))
               : hash;
}

uint64_t tu_picture_of_tile(const tu_record *tile)
{
    const tu_bytes text = tu_text_at(tu_record_get(tile, TU_TILE), 0);
    const unsigned char *last = memrchr(text.data, '[', text.size);
    const uint64_t hash = tu_hash_bytes(0, text.data, (size_t)(last - text.data));
    return hash_field(hash_field(hash, tu_record_get(tile, TU_SET_ASIDE "key")),
                      tu_record_get(tile, "epoch"));
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static bool is_about_tile(const char *name)
{
    return strcmp(name, TU_TILE) == 0 || starts_with(name, TU_SET_ASIDE);
}

static bool is_about_piece(const char *name)
{
    return strcmp(name, TU_BOX_TILE) == 0 || starts_with(name, TU_BOX_TILE NESTED);
}

bool tu_is_tile_field(const tu_record *record, const char *name)
{
    return (is_about_tile(name) || is_about_piece(name)) &&
           is_place(tu_record_get(record, TU_TILE));
}

static bool has_rows_of(const tu_tensor *boxes, const tu_tensor *field)
{
    return boxes && boxes->shape.rank > 0 && field->shape.rank > 0 &&
           boxes->shape.dim[0] == field->shape.dim[0];
}

bool tu_keep_tile_fields(const tu_record *tile, tu_record *kept)
{
    if (!is_place(tu_record_get(tile, TU_TILE)) ||
        !(tu_record_get(kept, "key") || tu_record_get(kept, TU_TILE)))
        return true;
    for (size_t i = 0; i < tile->fields.count; i++) {
        const tu_field *field = &tile->fields.items[i];
        const bool is_needed = is_about_tile(field->name) ||
                               (is_about_piece(field->name) &&
                                has_rows_of(tu_record_get(kept, "boxes"), field->tensor));
        if (is_needed && !tu_record_set(kept, field->name, field->tensor))
            return false;
    }
    return true;
}

const char *tu_name_in_tile(const char *name)
{
    if (is_about_piece(name))
        return tu_sprintf(TU_BOX_TILE NESTED "%s", name + strlen(TU_BOX_TILE));
    return is_about_tile(name) || tu_choice_index("key|id|path|" TU_TRACE_FIELDS, name) >= 0
               ? tu_sprintf(TU_SET_ASIDE "%s", name)
               : name;
}

const char *tu_name_in_picture(const char *name)
{
    if (starts_with(name, TU_BOX_TILE NESTED))
        return tu_sprintf(TU_BOX_TILE "%s", name + strlen(TU_BOX_TILE NESTED));
    return starts_with(name, TU_SET_ASIDE) ? name + strlen(TU_SET_ASIDE) : name;
}
