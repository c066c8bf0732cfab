#include "op/batch_concat.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "core/sample_fields.h"
#include "core/sound.h"
#include "op/array/join.h"
#include "op/batch.h"
#include "op/batch_space.h"
#include "op/batch_stored.h"
#include "op/box/fields.h"
#include "op/sparse/batching.h"
#include "sink/blanks.h"

enum { NOT_JOINED = -1 };

/* What is done to the fields of one record. */
typedef struct {
    const tu_concat *how;
    const tu_record *record;
    tu_words chosen;
    bool joins_boxes;
    int64_t rows; /* -1 unless the fields are joined along a first axis that they share. */
} plan;

static bool is_sample(const tu_record *record)
{
    return tu_record_key(record) || tu_record_get(record, "boxes") ||
           tu_record_get(record, "labels") || tu_record_get(record, "label");
}

static bool is_wanted(const plan *self, const tu_field *field)
{
    if (self->joins_boxes && tu_is_box_field(field->name))
        return true;
    if (self->how->fields->count > 0)
        return tu_words_have(&self->chosen, field->name);
    if (tu_describes_sample(field) && is_sample(self->record))
        return false;
    return !self->joins_boxes || strcmp(field->name, "label") != 0;
}

/* Each part of a sparse tensor has the shape of the whole. A faulty one is refused later. */
static tu_shape shape_of(const plan *self, const tu_field *field)
{
    const char *owner = tu_sparse_owner(self->record, field->name);
    const char *lengths = owner ? tu_sparse_part_name(owner, TU_SPARSE_SHAPE) : NULL;
    tu_shape shape;
    return lengths && tu_sparse_shape(tu_record_get(self->record, lengths), &shape)
               ? shape
               : field->tensor->shape;
}

static int axis_of(const plan *self, const tu_field *field)
{
    const int rank = shape_of(self, field).rank;
    const int64_t axis = self->how->axis;
    /* A batch's rates describe its sounds, and have no time. */
    if (axis < -rank || axis >= rank || (axis != 0 && field == tu_rate_field(self->record)))
        return NOT_JOINED;
    return is_wanted(self, field) ? (int)(axis < 0 ? axis + rank : axis) : NOT_JOINED;
}

static bool joins_sides(const plan *self, const tu_field *field)
{
    const int axis = axis_of(self, field);
    return tu_is_picture_field(field) && !tu_is_box_field(field->name) && (axis == 0 || axis == 1);
}

static bool plan_boxes(plan *self)
{
    const int64_t boxes = tu_count_own_boxes(self->record);
    if (boxes < 0)
        return true;
    self->joins_boxes = self->how->fields->count == 0;
    for (size_t i = 0; i < self->chosen.count; i++)
        self->joins_boxes |= tu_is_box_field(self->chosen.items[i]);
    for (size_t i = 0; i < self->record->fields.count; i++) {
        const tu_field *field = &self->record->fields.items[i];
        if (joins_sides(self, field))
            return tu_fail("the boxes would not move with %s; join either, after tfield --drop %s "
                           "or --keep %s",
                           field->name, field->name, field->name);
    }
    if (self->joins_boxes && self->how->axis != 0)
        return tu_fail("boxes are joined along axis 0; -f names other fields to join");
    return !self->joins_boxes || tu_check_box_fields(self->record, boxes);
}

static bool make_plan(const tu_concat *how, const tu_record *record, plan *self)
{
    *self = (plan){how, record, .rows = -1};
    if (!tu_select_with_sparse(record, how->fields, &self->chosen) || !plan_boxes(self))
        return false;
    size_t joined = 0;
    const tu_field *rate = tu_rate_field(record);
    bool has_rows = how->axis == 0 && !(rate && rate->tensor->shape.rank == 0);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const bool is_joined = axis_of(self, field) != NOT_JOINED;
        const tu_shape shape = shape_of(self, field);
        const char *sparse = is_joined ? NULL : tu_sparse_owner(record, field->name);
        if (sparse)
            return tu_fail("the sparse %s of shape %s must be joined too, so it needs the axis, "
                           "and a place in any -f; tfield --drop leaves it out",
                           sparse, TU_SHAPE_TEXT(&shape));
        if (!is_joined && tu_words_have(&self->chosen, field->name))
            return tu_fail("%s of shape %s has no axis %" PRId64, field->name,
                           TU_SHAPE_TEXT(&field->tensor->shape), how->axis);
        if (!is_joined)
            continue;
        has_rows &= joined++ == 0 || self->rows == shape.dim[0];
        self->rows = shape.dim[0];
    }
    if (self->joins_boxes || !has_rows)
        self->rows = self->joins_boxes ? tu_count_own_boxes(record) : -1;
    return joined > 0 || tu_fail("no field has an axis %" PRId64 " to join; --size N or --stack "
                                 "makes a new one",
                                 how->axis);
}

static bool is_same(const tu_tensor *a, const tu_tensor *b)
{
    if (a->dtype != b->dtype || !tu_shape_equal(&a->shape, &b->shape) || tu_is_stored(a) ||
        tu_is_stored(b))
        return false;
    if (a->item_size == b->item_size)
        return a->count == 0 || memcmp(a->data, b->data, tu_tensor_size(a)) == 0;
    for (int64_t i = 0; i < a->count; i++) {
        const tu_bytes one = tu_text_at(a, i);
        const tu_bytes other = tu_text_at(b, i);
        if (one.size != other.size || memcmp(one.data, other.data, one.size) != 0)
            return false;
    }
    return true;
}

/* Such a list, as JSON gives it, has no type or later axes that need suit. */
static bool is_empty_list(const tu_tensor *tensor, int axis)
{
    return axis == 0 && tensor->shape.rank > 0 && tensor->shape.dim[0] == 0;
}

static bool check_shape(const char *name, const tu_tensor *model, const tu_tensor *tensor, int axis)
{
    tu_shape shape = tensor->shape;
    if (axis != NOT_JOINED && shape.rank == model->shape.rank)
        shape.dim[axis] = model->shape.dim[axis];
    return tu_shape_equal(&shape, &model->shape) ||
           tu_fail("cannot join %s of shape %s to %s; tfield --drop leaves it out", name,
                   TU_SHAPE_TEXT(&tensor->shape), TU_SHAPE_TEXT(&model->shape));
}

static bool check_field(const plan *first, const tu_field *model, const tu_record *record)
{
    const char *sparse = tu_sparse_owner(first->record, model->name);
    if (sparse)
        return !tu_is_sparse_lead(model->name) ||
               tu_sparse_check_alike(first->record, record, sparse);
    const tu_tensor *tensor = tu_record_get(record, model->name);
    const int axis = axis_of(first, model);
    if (is_empty_list(model->tensor, axis) || is_empty_list(tensor, axis))
        return tensor->shape.rank > 0 || check_shape(model->name, model->tensor, tensor, axis);
    if (axis == NOT_JOINED && tu_lists_classes(model->name) && !is_same(model->tensor, tensor))
        return tu_fail("the records differ in %s, so their labels would not mean the same; "
                       "tread --classes gives them one list",
                       model->name);
    if (axis == NOT_JOINED && model == tu_rate_field(first->record) &&
        !is_same(model->tensor, tensor))
        return tu_fail("cannot join sounds that differ in %s", model->name);
    return tu_batch_check_type(first->record, record, model->name, "join") &&
           check_shape(model->name, model->tensor, tensor, axis);
}

/* Blanks fill it up, so it may be missing or of any width. */
static bool is_filled(const plan *self, const char *name)
{
    return self->rows >= 0 && tu_carried_field(self->record, name);
}

bool tu_concat_check(const tu_concat *how, const tu_record *model, const tu_record *record)
{
    TU_SCOPE;
    plan first;
    plan next;
    tu_taken_space spaces[2];
    model = tu_without_space(model, &spaces[0]);
    record = tu_without_space(record, &spaces[1]);
    if (!model || !record || !tu_check_same_layout(&spaces[0].space, &spaces[1].space) ||
        !make_plan(how, model, &first) || !make_plan(how, record, &next) ||
        !tu_batch_check_names(model, record))
        return false;
    for (size_t i = 0; i < model->fields.count; i++) {
        const tu_field *field = &model->fields.items[i];
        if (tu_record_get(record, field->name) && !is_filled(&first, field->name) &&
            !check_field(&first, field, record))
            return false;
    }
    return true;
}

typedef struct {
    const tu_concat *how;
    tu_record *const *records;
    int64_t count;
    plan model;    /* Of the first record that has rows. */
    int64_t *rows; /* Of each record; NULL unless all have them. */
} joining;

static tu_tensor *concatenated(tu_tensor **parts, int64_t count, int axis)
{
    int64_t kept = 0;
    tu_tensor *first = parts[0];
    for (int64_t i = 0; i < count; i++) {
        if (!is_empty_list(parts[i], axis))
            parts[kept++] = parts[i];
    }
    if (kept == 0)
        return first;
    if (!tu_batch_widen(parts, kept))
        return NULL;
    bool has_stored = false;
    size_t size = 0;
    for (int64_t i = 0; i < kept; i++) {
        has_stored |= tu_is_stored(parts[i]);
        size += tu_tensor_size(parts[i]);
    }
    if (has_stored || (kept > 1 && size > TU_MOST_HELD && parts[0]->dtype != TU_TEXT))
        return tu_join_on_demand(parts, kept, axis, false);
    return kept == 1 ? parts[0] : tu_concatenate(parts, (size_t)kept, axis);
}

static tu_tensor *not_joined(const joining *all, tu_tensor **parts, bool goes_to_rows)
{
    int64_t same = 1;
    while (same < all->count && is_same(parts[0], parts[same]))
        same++;
    if (same == all->count)
        return parts[0];
    tu_tensor *stacked =
        tu_batch_widen(parts, all->count) ? tu_stack(parts, (size_t)all->count, 0) : NULL;
    if (!goes_to_rows || !all->rows)
        return stacked;
    int64_t total = 0;
    for (int64_t i = 0; i < all->count; i++)
        total += all->rows[i];
    int64_t *owners = tu_alloc((size_t)total, sizeof *owners);
    for (int64_t i = 0, at = 0; owners && i < all->count; i++) {
        for (int64_t row = 0; row < all->rows[i]; row++)
            owners[at++] = i;
    }
    return owners ? tu_select_rows(stacked, owners, total) : NULL;
}

/* Once more, since the record that they were checked against may have had an empty list. */
static bool check_parts(const joining *all, const char *name, tu_tensor *const *parts, int axis)
{
    for (int64_t i = 0, model = -1; i < all->count; i++) {
        if (!parts[i])
            return tu_fail("only some records have the field %s", name);
        if (is_empty_list(parts[i], axis))
            continue;
        model = model < 0 ? i : model;
        const tu_record *first = all->records[model];
        const tu_record *own = all->records[i];
        if (parts[i]->shape.rank <= axis)
            return tu_fail("only some records have an axis %d in %s", axis, name);
        if (!check_shape(name, parts[model], parts[i], axis))
            return false;
        if (parts[i]->dtype == parts[model]->dtype)
            continue;
        if (!tu_record_need(first, name) || !tu_record_need(own, name) ||
            !tu_batch_check_type(first, own, name, "join"))
            return false;
    }
    return true;
}

/* `owner` is the plan of a record that has the field. */
static tu_tensor *join_field(const joining *all, const plan *owner, const tu_field *field)
{
    TU_SCOPE;
    const int axis = axis_of(owner, field);
    const bool is_scalar = field->tensor->shape.rank == 0;
    bool fills = all->rows && axis == 0;
    tu_tensor **parts = tu_alloc((size_t)all->count, sizeof(tu_tensor *));
    for (int64_t i = 0; parts && i < all->count; i++) {
        parts[i] = tu_record_get(all->records[i], field->name);
        fills &= parts[i] == tu_carried_field(all->records[i], field->name);
        if (!parts[i] && is_scalar)
            parts[i] = tu_tensor_string("");
    }
    if (!parts || ((fills || axis == NOT_JOINED) && !tu_batch_settle(parts, all->count)))
        return NULL;
    if (fills)
        return tu_escape(tu_join_carried(field->name, parts, all->rows, all->count));
    if (!check_parts(all, field->name, parts, axis))
        return NULL;
    return tu_escape(axis == NOT_JOINED
                         ? not_joined(all, parts, is_scalar || tu_describes_sample(field))
                         : concatenated(parts, all->count, axis));
}

static bool add_fields(const joining *all, const plan *owner, tu_record *joined)
{
    for (size_t i = 0; i < owner->record->fields.count; i++) {
        const tu_field *field = &owner->record->fields.items[i];
        if (tu_record_get(joined, field->name))
            continue;
        const char *sparse = tu_sparse_owner(owner->record, field->name);
        if (sparse ? !tu_record_set_sparse(
                         joined, sparse,
                         tu_sparse_concat(all->records, all->count, sparse, axis_of(owner, field)))
                   : !tu_record_add(joined, field->name, join_field(all, owner, field)))
            return false;
    }
    return true;
}

static bool survey(joining *all)
{
    all->rows = tu_alloc((size_t)all->count, sizeof(int64_t));
    int64_t model = -1;
    bool have_rows = true;
    for (int64_t i = 0; all->rows && i < all->count; i++) {
        TU_SCOPE;
        plan own;
        if (!make_plan(all->how, all->records[i], &own))
            return false;
        model = model < 0 && own.rows != 0 ? i : model;
        all->rows[i] = own.rows;
        have_rows &= own.rows >= 0;
    }
    if (!all->rows)
        return false;
    all->rows = have_rows ? all->rows : NULL;
    return make_plan(all->how, all->records[tu_max(model, 0)], &all->model);
}

static bool outgrows_size(const plan *self)
{
    const tu_field *image = tu_record_field(self->record, "image");
    const tu_field *size = tu_record_field(self->record, "size");
    return image && size && joins_sides(self, image) && tu_describes_sample(size) &&
           axis_of(self, size) == NOT_JOINED;
}

tu_record *tu_concat_records(const tu_concat *how, tu_record *const *records, int64_t count)
{
    tu_taken_space space;
    records = tu_without_spaces(records, count, &how->axis, &space);
    joining all = {how, records, count};
    tu_record *joined = records ? tu_record_new() : NULL;
    if (!joined || !survey(&all) || !add_fields(&all, &all.model, joined))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        TU_SCOPE;
        plan own;
        if (tu_count_uncarried(records[i]) < records[i]->fields.count &&
            !(make_plan(how, records[i], &own) && add_fields(&all, &own, joined)))
            return NULL;
    }
    if (count > 1 && outgrows_size(&all.model) && !tu_record_remove(joined, "size"))
        return NULL;
    tu_batch_inherit(joined, records[0]);
    /* The affines were compared as if their field was joined. */
    const tu_field *described = space.name ? tu_record_field(all.model.record, space.name) : NULL;
    space.space.has_affine &= described && axis_of(&all.model, described) != NOT_JOINED;
    return tu_put_space_back(joined, &space, 0) ? joined : NULL;
}
