#include "op/tile/join.h"

#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "op/array/join.h"
#include "op/box/fields.h"
#include "op/image/follow_steps.h"
#include "op/image/trace.h"
#include "op/layout.h"
#include "op/tile/cut_objects.h"
#include "op/tile/pieces.h"
#include "op/tile/pixels.h"
#include "sink/blanks.h"

typedef enum {
    DROPPED, /* It describes the tile. */
    OBJECTS, /* It has a row for each box. */
    PICTURE,
    OTHER, /* One value if all tiles agree, else one for each tile. */
} role;

/* What becomes of a field of the first tile. */
typedef struct {
    role role;
    tu_mosaic mosaic;
    bool is_by_tile;
    tu_tensor **values; /* By tile, where they differ from the first's. NULL while none does. */
} joined_field;

struct tu_joiner {
    tu_object object;
    const tu_join_options *options;
    tu_record *first;
    tu_tile_grid grid;
    bool is_bare;
    bool has_objects;
    tu_tile_fit image; /* Of the picture that boxes and `size` describe. */
    joined_field *fields;
    bool *has_come;
    int64_t missing;
    tu_tile_pieces **pieces; /* By tile. */
    tu_space space;          /* Of the whole, as far as the tiles agree on it. */
    bool has_own_affine;     /* True of some tile. */
};

static void destroy(void *object)
{
    tu_joiner *self = object;
    const int64_t tiles = tu_tile_count(&self->grid);
    for (size_t i = 0; self->fields && i < self->first->fields.count; i++) {
        tu_release(self->fields[i].mosaic.whole);
        for (int64_t k = 0; self->fields[i].values && k < tiles; k++)
            tu_release(self->fields[i].values[k]);
        free(self->fields[i].values);
    }
    for (int64_t k = 0; self->pieces && k < tiles; k++)
        tu_release(self->pieces[k]);
    free(self->pieces);
    free(self->fields);
    free(self->has_come);
    tu_release(self->first);
}

static void *zeros(int64_t count, size_t item_size)
{
    void *items = calloc((size_t)count, item_size);
    return items ? items : tu_out_of_memory((size_t)count * item_size);
}

/* The role that the name alone gives; OTHER if that is not enough. */
static role role_by_name(const tu_joiner *self, const char *name)
{
    if (tu_choice_index("key|" TU_TILE "|" TU_BOX_TILE "|" TU_TRACE_FIELDS, name) >= 0)
        return DROPPED;
    return self->has_objects && tu_is_box_field(name) ? OBJECTS : OTHER;
}

/* A trace tells if the field is no longer a plain view of its tile. */
static bool check_trace(const tu_record *tile, const tu_field *field, const tu_tile_fit *fit)
{
    const tu_tensor *matrix = tu_record_get(tile, TU_TRANSFORM);
    const tu_tensor *target = tu_record_get(tile, TU_TARGET_SIZE);
    if (!matrix || matrix->count != 9 || matrix->dtype == TU_TEXT || fit->grid.axes != 2 ||
        (strcmp(field->name, "x") != 0 && target && !tu_fit_is_resized(fit)))
        return true;
    bool is_plain = true;
    for (int64_t axis = 0; axis < 2; axis++) {
        const double scale = tu_real_at(matrix, 4 * axis);
        is_plain &= scale > 0 && tu_real_at(matrix, 3 * axis + !axis) == 0 &&
                    fabs(tu_real_at(matrix, 3 * axis + 2)) < 1e-6;
        if (target && target->count == 2 && target->dtype != TU_TEXT)
            is_plain &=
                fabs(scale * (double)fit->grid.size[!axis] - tu_real_at(target, !axis)) < 0.5;
    }
    return is_plain ||
           tu_fail("its transform shows that %s was not only resized, so it has no place in the "
                   "picture; ttile --pad gives tiles that need no letterbox",
                   field->name);
}

static bool plan_picture(tu_joiner *self, const tu_field *field, tu_mosaic *mosaic)
{
    const bool has_classes = tu_choice_index("mask|masks", field->name) >= 0;
    const tu_shape shape = tu_fit_shape(&mosaic->fit, &field->tensor->shape);
    if (!check_trace(self->first, field, &mosaic->fit))
        return false;
    if (strcmp(field->name, "image") == 0)
        self->image = mosaic->fit;
    mosaic->laying =
        tu_is_inexact(field->tensor->dtype) && !has_classes ? TU_LAY_BLENDING : TU_LAY_NEAREST;
    mosaic->has_come = self->has_come;
    mosaic->whole =
        tu_retain(tu_filled_like(field->tensor, &shape, has_classes ? 0 : self->options->fill));
    return mosaic->whole || tu_fail_in("%s", field->name);
}

static bool plan_field(tu_joiner *self, const tu_tile_place *place, const tu_field *field,
                       joined_field *plan)
{
    plan->role = role_by_name(self, field->name);
    if (plan->role != OTHER || tu_is_tile_field(self->first, field->name))
        return true;
    if (!tu_fit_tile_field(place, field, self->options->change, &plan->mosaic.fit))
        return false;
    if (plan->mosaic.fit.axes.rank > 0) {
        plan->role = PICTURE;
        return plan_picture(self, field, &plan->mosaic);
    }
    /* The shape of a result must not depend on whether the tiles happen to agree. */
    const char *layout = tu_tree_text(place->fields, field->name);
    plan->is_by_tile = layout ? *layout != '\0' : strcmp(field->name, "x") == 0;
    return true;
}

tu_joiner *tu_joiner_new(const tu_record *tile, const tu_tile_place *place,
                         const tu_join_options *options)
{
    tu_joiner *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->options = options;
    self->grid = place->grid;
    self->is_bare = place->is_bare;
    self->has_objects = tu_has_objects(tile) || tu_record_get(tile, TU_BOX_TILE);
    self->image = tu_plain_fit(&place->grid);
    self->missing = tu_tile_count(&place->grid);
    if (!(tile = self->first = tu_retain(tu_record_without_space(tile))) ||
        !(self->fields = zeros((int64_t)tile->fields.count, sizeof *self->fields)) ||
        !(self->has_come = zeros(self->missing, sizeof *self->has_come)) ||
        (self->has_objects && !(self->pieces = zeros(self->missing, sizeof(tu_tile_pieces *)))))
        return NULL;
    for (size_t i = 0; i < tile->fields.count; i++) {
        if (!plan_field(self, place, &tile->fields.items[i], &self->fields[i]))
            return NULL;
    }
    return self;
}

static bool have_one_form(const tu_tensor *a, const tu_tensor *b)
{
    return a->dtype == b->dtype && tu_shape_equal(&a->shape, &b->shape);
}

/* Text is the same in any width. */
static bool are_equal(const tu_tensor *a, const tu_tensor *b)
{
    if (a->item_size == b->item_size)
        return memcmp(a->data, b->data, tu_tensor_size(a)) == 0;
    for (int64_t i = 0; i < a->count; i++) {
        const tu_bytes one = tu_text_at(a, i);
        const tu_bytes other = tu_text_at(b, i);
        if (one.size != other.size || memcmp(one.data, other.data, one.size) != 0)
            return false;
    }
    return true;
}

static bool check_field(const tu_joiner *self, const tu_record *tile, const tu_field *field)
{
    const tu_field *model = tu_record_field(self->first, field->name);
    const tu_tensor *tensor = tu_record_get(tile, field->name);
    const bool is_picture =
        model && self->fields[model - self->first->fields.items].role == PICTURE;
    const bool is_carried =
        tu_carried_field(tile, field->name) || tu_carried_field(self->first, field->name);
    if (role_by_name(self, field->name) != OTHER || (is_carried && !is_picture))
        return true;
    if (!model || !tensor)
        return tu_fail("only some tiles of its picture have the field %s; tfield --drop it",
                       field->name);
    if (!have_one_form(tensor, model->tensor) ||
        (is_picture && tensor->item_size != model->tensor->item_size))
        return tu_fail("%s is %s %s, but in an earlier tile of its picture %s %s; tfield --drop it",
                       field->name, tu_dtype_name(tensor->dtype), TU_SHAPE_TEXT(&tensor->shape),
                       tu_dtype_name(model->tensor->dtype), TU_SHAPE_TEXT(&model->tensor->shape));
    return tu_choice_index("classes|class_ids", field->name) < 0 ||
           are_equal(tensor, model->tensor) ||
           tu_fail("an earlier tile of its picture has other %s", field->name);
}

static bool check_fields(const tu_joiner *self, const tu_record *tile, const tu_record *either)
{
    for (size_t i = 0; i < either->fields.count; i++) {
        if (!check_field(self, tile, &either->fields.items[i]))
            return false;
    }
    return true;
}

static bool note_value(tu_joiner *self, size_t index, const tu_tensor *tensor, int64_t number)
{
    const tu_field *model = &self->first->fields.items[index];
    joined_field *plan = &self->fields[index];
    /* Batches give their own numbers to rows that share a key, and blanks to carried fields. */
    if (strcmp(model->name, "subkey") == 0 || tu_carried_field(self->first, model->name) ||
        !tensor || !have_one_form(tensor, model->tensor) || are_equal(tensor, model->tensor))
        return true;
    if (!plan->values && !(plan->values = zeros(tu_tile_count(&self->grid), sizeof(tu_tensor *))))
        return false;
    plan->is_by_tile = true;
    plan->values[number] = tu_retain(tu_tensor_copy(tensor));
    return plan->values[number];
}

/* The space that the whole would have, to go by this tile. */
static tu_space space_of_whole(const tu_joiner *self, const tu_record *tile, const int64_t *indices)
{
    tu_space space = tu_main_space(tile);
    const tu_field *field = tu_space_is_known(&space)
                                ? tu_record_field(self->first, tu_described_field(tile)->name)
                                : NULL;
    const joined_field *plan = field ? &self->fields[field - self->first->fields.items] : NULL;
    if (!plan || plan->is_by_tile)
        return tu_space_unknown(0);
    const tu_tile_fit *fit = &plan->mosaic.fit;
    for (int axis = 0; plan->role == PICTURE && axis < fit->grid.axes; axis++)
        space = tu_space_along(&space, fit->axes.spatial[axis], 1,
                               -(double)tu_fit_span(fit, axis, indices[axis]).begin);
    return space;
}

bool tu_join_tile(tu_joiner *joiner, const tu_record *tile, const tu_tile_place *place)
{
    const tu_space space = space_of_whole(joiner, tile, place->indices);
    if (!(tile = tu_record_without_space(tile)))
        return false;
    const int64_t number = tu_tile_number(&joiner->grid, place->indices);
    if (joiner->has_come[number])
        return tu_fail_fatal("a tile has come twice before its picture was whole; join the tiles "
                             "of each pass or copy by themselves");
    tu_tile_pieces *pieces = NULL;
    if (!check_fields(joiner, tile, tile) || !check_fields(joiner, tile, joiner->first) ||
        (joiner->has_objects &&
         !(pieces = tu_take_pieces(tile, place, &joiner->image, joiner->options->change))))
        return false;
    for (size_t i = 0; i < joiner->first->fields.count; i++) {
        const tu_tensor *tensor = tu_record_get(tile, joiner->first->fields.items[i].name);
        const joined_field *plan = &joiner->fields[i];
        if ((plan->role == PICTURE && !tu_lay_tile(&plan->mosaic, tensor, place->indices)) ||
            (plan->role == OTHER && !note_value(joiner, i, tensor, number)))
            return false;
    }
    if (pieces)
        joiner->pieces[number] = tu_retain(pieces);
    joiner->space = joiner->missing == tu_tile_count(&joiner->grid)
                        ? space
                        : tu_space_common(&joiner->space, &space);
    joiner->has_own_affine |= space.has_affine;
    joiner->has_come[number] = true;
    joiner->missing--;
    return true;
}

int64_t tu_tiles_missing(const tu_joiner *joiner)
{
    return joiner->missing;
}

/* A map with a cell for each tile, before the field's own axes. */
static tu_tensor *values_by_tile(const tu_joiner *self, size_t index)
{
    tu_tensor *first = self->first->fields.items[index].tensor;
    tu_tensor *const *values = self->fields[index].values;
    const size_t count = (size_t)tu_tile_count(&self->grid);
    tu_tensor **all = tu_alloc(count, sizeof(tu_tensor *));
    tu_tensor *blank = tu_filled_like(first, &first->shape, self->options->fill);
    if (!all || !blank)
        return NULL;
    for (size_t i = 0; i < count; i++)
        all[i] = !self->has_come[i] ? blank : values && values[i] ? values[i] : first;
    tu_shape shape = first->shape;
    for (int axis = 0; axis < self->grid.axes; axis++) {
        if (!tu_shape_insert(&shape, axis, tu_tiles_along(&self->grid, axis)))
            return NULL;
    }
    return tu_reshape(tu_stack(all, count, 0), &shape);
}

/* Tiles without objects may lack the right types and shapes, so they count only if all are so. */
static tu_record *merge_objects(const tu_joiner *self)
{
    const size_t tiles = (size_t)tu_tile_count(&self->grid);
    tu_tile_pieces **chosen = tu_alloc(tiles, sizeof(tu_tile_pieces *));
    size_t count = 0;
    for (size_t i = 0; chosen && i < tiles; i++) {
        if (self->pieces[i] && (self->pieces[i]->count > 0 || !chosen[0])) {
            chosen[count] = self->pieces[i];
            count += self->pieces[i]->count > 0;
        }
    }
    return chosen ? tu_merge_pieces(chosen, count ? count : 1, self->options->least_overlap) : NULL;
}

/* Gives NULL, and no error, for a field that the picture does not get. */
static bool finish_field(const tu_joiner *self, size_t index, const tu_record *objects,
                         tu_tensor **tensor)
{
    const tu_field *field = &self->first->fields.items[index];
    const joined_field *plan = &self->fields[index];
    *tensor = NULL;
    if (strcmp(field->name, "key") == 0)
        *tensor = tu_record_get(self->first, TU_SET_ASIDE "key");
    else if (plan->role == PICTURE)
        *tensor = plan->mosaic.whole;
    else if (plan->role == OBJECTS)
        *tensor = tu_record_get(objects, field->name);
    else if (plan->is_by_tile)
        return (*tensor = values_by_tile(self, index));
    else if (plan->role == OTHER && strcmp(field->name, TU_SET_ASIDE "key") != 0)
        *tensor = field->tensor;
    return true;
}

static bool set_fields(const tu_joiner *self, const tu_record *objects, tu_record *picture)
{
    for (size_t i = 0; i < self->first->fields.count; i++) {
        const char *name = tu_name_in_picture(self->first->fields.items[i].name);
        tu_tensor *tensor = NULL;
        if (!finish_field(self, i, objects, &tensor) ||
            (tensor && !tu_record_set(picture, name, tensor)))
            return false;
    }
    /* The first tile may lack a carried field. */
    for (size_t i = 0; objects && i < objects->fields.count; i++) {
        const tu_field *field = &objects->fields.items[i];
        if (!tu_record_set(picture, tu_name_in_picture(field->name), field->tensor))
            return false;
    }
    return true;
}

static bool follow_size(const tu_tile_fit *fit, const tu_record *tile, tu_record *picture)
{
    if (fit->grid.axes != 2)
        return true;
    const tu_move move =
        tu_move_window(0, 0, (tu_size){tu_fit_whole(fit, 0), tu_fit_whole(fit, 1)});
    const tu_path path = {{fit->length[0], fit->length[1]}, &move, 1};
    return !tu_is_size_of(tu_record_get(tile, "size"), path.from) || tu_follow_size(picture, &path);
}

/* twrite compares the pixels before it copies the file, so a changed picture does no harm. */
static void recall_source(const tu_joiner *self, const tu_record *picture)
{
    tu_tensor *image = tu_record_get(picture, "image");
    if (image && !image->source && self->missing == 0 && tu_is_integer(image->dtype) &&
        !tu_fit_is_resized(&self->image))
        image->source = tu_retain(tu_record_get(self->first, TU_TILE)->source);
}

static bool has_resized_field(const tu_joiner *self)
{
    for (size_t i = 0; i < self->first->fields.count; i++) {
        if (self->fields[i].role == PICTURE && tu_fit_is_resized(&self->fields[i].mosaic.fit))
            return true;
    }
    return false;
}

/* The affine that was set aside holds again if nothing shows that the tiles have been moved. */
static bool restore_space(const tu_joiner *self, tu_record *picture)
{
    tu_tensor *affine = tu_record_get(self->first, TU_WHOLE_AFFINE);
    if ((affine && !tu_record_remove(picture, "affine")) ||
        !tu_record_add_space(picture, &self->space))
        return false;
    if (!affine || self->has_own_affine)
        return true;
    if (!tu_record_set(picture, "affine", affine))
        return false;
    const tu_space restored = tu_main_space(picture);
    tu_space measured = restored;
    tu_space_fit_spacing(&measured);
    return (restored.has_affine && !has_resized_field(self) && tu_is_in_usual_order(&restored) &&
            tu_spaces_agree(&restored, &measured, "spacing")) ||
           tu_record_remove(picture, "affine");
}

tu_record *tu_joined_picture(const tu_joiner *joiner)
{
    const tu_tile_fit plain = tu_plain_fit(&joiner->grid);
    const tu_record *objects = joiner->has_objects ? merge_objects(joiner) : NULL;
    tu_record *picture = tu_record_copy(joiner->first);
    if ((joiner->has_objects && !objects) || !picture || !tu_record_clear(picture) ||
        !set_fields(joiner, objects, picture) || !follow_size(&plain, joiner->first, picture) ||
        !follow_size(&joiner->image, joiner->first, picture)) {
        tu_record_blame(joiner->first);
        return NULL;
    }
    recall_source(joiner, picture);
    if (!restore_space(joiner, picture))
        return NULL;
    picture->is_bare = joiner->is_bare && picture->fields.count == 1 && tu_record_get(picture, "x");
    return picture;
}

bool tu_name_after_tiles(const tu_joiner *joiner, tu_record *picture)
{
    const char *key = tu_record_key(joiner->first);
    const char *end = key ? key + strlen(key) : NULL;
    for (int axis = 0; end && axis < joiner->grid.axes; axis++)
        end = memrchr(key, '-', (size_t)(end - key));
    const char *name = end ? tu_sprintf("%.*s", (int)(end - key), key) : NULL;
    return !end || (name && tu_record_add(picture, "key", tu_tensor_string(name)));
}
