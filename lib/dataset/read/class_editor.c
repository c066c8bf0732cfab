#include "dataset/read/class_editor.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "core/element.h"
#include "dataset/attributes.h"
#include "dataset/read/class_attributes.h"
#include "dataset/read/class_masks.h"
#include "op/box/fields.h"
#include "op/cast.h"

/* The fields that the samples of a dataset share, so that they are edited only once. */
static const char *const shared_fields[] = {"classes", "class_ids", TU_DATASET_ATTRIBUTES};

struct tu_class_editor {
    tu_class_edits *edits;
    const tu_colour_map *colours;

    pthread_mutex_t lock;
    tu_record *before; /* The last shared fields, their plan, and what became of them. */
    tu_class_plan *plan;
    tu_record *after;
};

static void forget_plan(void *state)
{
    const tu_class_editor *self = state;
    tu_release(self->before);
    tu_release(self->plan);
    tu_release(self->after);
}

tu_class_editor *tu_class_editor_new(tu_class_edits *edits, const tu_colour_map *colours)
{
    tu_class_editor *self = tu_alloc(1, sizeof *self);
    if (self)
        *self = (tu_class_editor){edits, colours, PTHREAD_MUTEX_INITIALIZER};
    return self && tu_defer(forget_plan, self) ? self : NULL;
}

static bool has_last_fields(const tu_class_editor *self, const tu_record *record)
{
    return self->before && tu_has_same_classes(record, self->before) &&
           tu_has_same_field(record, self->before, TU_DATASET_ATTRIBUTES);
}

static bool plan_anew(tu_class_editor *self, const tu_record *record)
{
    const tu_tensor *attributes = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    tu_record *before = tu_classes_in(record);
    tu_class_plan *plan = tu_plan_classes(self->edits, tu_classes_as_listed(record));
    tu_record *after = before && plan ? tu_classes_record(plan->after) : NULL;
    if (!after || !tu_class_edits_meet(self->edits, plan->before))
        return false;
    if (attributes && !(tu_record_set(before, TU_DATASET_ATTRIBUTES, tu_tensor_copy(attributes)) &&
                        tu_record_set(after, TU_DATASET_ATTRIBUTES, tu_tensor_copy(attributes)) &&
                        tu_edit_dataset_attributes(plan, after)))
        return false;
    forget_plan(self);
    self->before = tu_retain(before);
    self->plan = tu_retain(plan);
    self->after = tu_retain(after);
    return true;
}

static bool find_plan(tu_class_editor *self, const tu_record *record, const tu_class_plan **plan,
                      const tu_record **after)
{
    pthread_mutex_lock(&self->lock);
    const bool ok = has_last_fields(self, record) || plan_anew(self, record);
    *plan = ok ? tu_adopt(tu_retain(self->plan)) : NULL;
    *after = ok ? tu_adopt(tu_retain(self->after)) : NULL;
    pthread_mutex_unlock(&self->lock);
    return *plan && *after;
}

bool tu_editor_meets(tu_class_editor *self, const tu_record *record)
{
    const tu_class_plan *plan = NULL;
    const tu_record *after = NULL;
    return !tu_record_get(record, "classes") || find_plan(self, record, &plan, &after);
}

/* The new place of each label, which is -1 if its class is dropped. Names stand for indices. */
static tu_tensor *places_of(const tu_class_plan *plan, tu_tensor *given)
{
    const bool is_text = given->dtype == TU_TEXT;
    const tu_tensor *labels = is_text ? given : tu_convert_exactly(given, TU_I64);
    tu_tensor *places = labels ? tu_tensor_new(TU_I64, &given->shape) : NULL;
    for (int64_t i = 0; places && i < given->count; i++) {
        const char *name = tu_string_at(labels, i);
        if (!name)
            return NULL;
        const int64_t label =
            is_text ? tu_classes_find(plan->before, name) : ((const int64_t *)labels->data)[i];
        if (label < 0 || label >= (int64_t)plan->before->list.count)
            return tu_fail_null("the label %s is not among its %zu classes", name,
                                plan->before->list.count);
        ((int64_t *)places->data)[i] = plan->classes[label].place;
    }
    return places;
}

/* The rows whose class stays; with `is_set`, only the first of each class. */
static int64_t *rows_kept(const tu_tensor *places, bool is_set, int64_t *count)
{
    const int64_t *place = places->data;
    int64_t *rows = tu_alloc((size_t)places->count, sizeof *rows);
    tu_dict *seen = rows ? tu_dict_new() : NULL;
    *count = 0;
    for (int64_t i = 0; seen && i < places->count; i++) {
        if (place[i] >= 0 && !tu_dict_find(seen, &place[i], sizeof *place))
            rows[(*count)++] = i;
        if (is_set && !tu_dict_put(seen, &place[i], sizeof *place, 0))
            return NULL;
    }
    return seen ? rows : NULL;
}

static bool edit_labels(const tu_class_plan *plan, tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "labels");
    tu_tensor *places = given ? places_of(plan, given) : NULL;
    int64_t count = 0;
    const int64_t *rows = places ? rows_kept(places, false, &count) : NULL;
    if (!rows || !tu_record_set(record, "labels", places))
        return !given;
    if (count == places->count)
        return true;
    if (places->shape.rank != 1)
        return tu_fail("labels is %s, from which no class can be dropped",
                       TU_SHAPE_TEXT(&places->shape));
    return tu_check_box_fields(record, places->count) && tu_select_box_fields(record, rows, count);
}

bool tu_has_class_weights(const tu_record *record)
{
    const tu_tensor *label = tu_record_get(record, "label");
    const tu_tensor *classes = tu_record_get(record, "classes");
    return label && classes && tu_is_float(label->dtype) &&
           tu_shape_equal(&label->shape, TU_SHAPE(classes->count));
}

/* Shares of a mixed picture add up, and flags stay at 1. */
static tu_tensor *edited_weights(const tu_class_plan *plan, const tu_tensor *given)
{
    tu_tensor *weights = tu_tensor_zeros(TU_F64, TU_SHAPE((int64_t)plan->after->list.count));
    for (int64_t i = 0; weights && i < given->count; i++) {
        if (plan->classes[i].place < 0)
            continue;
        double *sum = (double *)weights->data + plan->classes[i].place;
        const double weight = tu_real_at(given, i);
        *sum = fmin(*sum + weight, fmax(fmax(*sum, weight), 1));
    }
    return weights ? tu_convert(weights, given->dtype) : NULL;
}

static bool edit_label(const tu_class_plan *plan, tu_record *record)
{
    tu_tensor *given = tu_record_get(record, "label");
    if (!given || tu_has_class_weights(record))
        return !given || tu_record_set(record, "label", edited_weights(plan, given));
    tu_tensor *places = places_of(plan, given);
    int64_t count = 0;
    const int64_t *rows = places ? rows_kept(places, given->shape.rank == 1, &count) : NULL;
    if (!rows || count == places->count)
        return rows && tu_record_set(record, "label", places);
    if (given->shape.rank > 1)
        return tu_fail("label is %s, from which no class can be dropped",
                       TU_SHAPE_TEXT(&given->shape));
    return given->shape.rank == 0
               ? tu_record_remove(record, "label")
               : tu_record_set(record, "label", tu_select_rows(places, rows, count));
}

bool tu_edit_classes(tu_class_editor *self, tu_record *record)
{
    const tu_class_plan *plan = NULL;
    const tu_record *after = NULL;
    if (!tu_record_get(record, "classes"))
        return !(tu_record_get(record, "label") || tu_record_get(record, "labels") ||
                 tu_record_get(record, "mask")) ||
               tu_fail_usage("its classes have no names to edit; --classes gives them");
    const tu_record *original = tu_record_copy(record);
    if (!original || !find_plan(self, record, &plan, &after) || !edit_label(plan, record) ||
        !edit_labels(plan, record) || !tu_edit_image_attributes(plan, record))
        return false;
    for (size_t i = 0; i < TU_COUNT(shared_fields); i++) {
        tu_tensor *field = tu_record_get(after, shared_fields[i]);
        if (field && !tu_record_set(record, shared_fields[i], field))
            return false;
    }
    return tu_edit_mask(&(tu_mask_editing){self->edits, plan, self->colours, original}, record);
}
