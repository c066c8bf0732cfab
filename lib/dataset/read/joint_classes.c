#include "dataset/read/joint_classes.h"

#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "dataset/read/loading.h"
#include "op/cast.h"

/* The field in which a packed sample has the place of each of its classes in the widened list. */
#define PLACES "(places)"

struct tu_joint_classes {
    const tu_classes *classes; /* NULL if no dataset has any. */
    const tu_record *fields;
    const char *namesakes;
    bool is_fixed;

    /* Only for the thread that widens. */
    tu_classes *widened;
    tu_record *last_own; /* The last sample's own classes, */
    tu_record *in_place; /* and the fields that take their place; NULL if they can stay. */
};

/* Fixed classes keep the ids that the datasets have for them. */
static const tu_classes *with_ids(const tu_classes *fixed, const tu_classes *own)
{
    if (!own->has_ids || fixed->has_ids)
        return fixed;
    tu_classes *classes = tu_classes_new();
    if (classes)
        classes->largest_id = own->largest_id;
    for (size_t i = 0; classes && i < fixed->list.count; i++) {
        const char *name = fixed->list.items[i].name;
        const int64_t index = tu_classes_find(own, name);
        if (!tu_classes_add(classes, name, index < 0 ? TU_NO_CLASS_ID : own->list.items[index].id))
            return NULL;
    }
    return classes;
}

static void forget_last(void *state)
{
    tu_joint_classes *self = state;
    tu_release(self->last_own);
    tu_release(self->in_place);
    self->last_own = NULL;
    self->in_place = NULL;
}

tu_joint_classes *tu_joint_classes_new(const tu_classes *const *lists, size_t count,
                                       const tu_classes *fixed)
{
    tu_joint_classes *self = tu_alloc(1, sizeof *self);
    tu_classes *all = tu_classes_new();
    if (!self || !all || !tu_defer(forget_last, self))
        return NULL;
    *self = (tu_joint_classes){.is_fixed = fixed, .widened = tu_classes_new()};
    bool has_any = fixed;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        if (lists[i] && !tu_classes_merge(all, lists[i], NULL))
            return NULL;
        has_any |= lists[i] != NULL;
        is_sorted &= !lists[i] || lists[i]->is_sorted;
    }
    if (!self->widened || !has_any)
        return self->widened ? self : NULL;
    self->classes = fixed ? with_ids(fixed, all) : is_sorted ? tu_classes_by_name(all) : all;
    self->fields = self->classes ? tu_classes_record(self->classes) : NULL;
    self->namesakes = self->fields ? tu_classes_namesakes(self->classes) : NULL;
    return self->namesakes && tu_classes_merge(self->widened, self->classes, NULL) ? self : NULL;
}

static bool meet_list(tu_joint_classes *self, const tu_record *packed)
{
    forget_last(self);
    const tu_classes *own = tu_classes_as_listed(packed);
    /* What is no list of classes is a field like any other. */
    if (!own)
        return tu_last_error()->kind == TU_ERROR_DATA;
    tu_tensor *places = tu_tensor_new(TU_I64, TU_SHAPE((int64_t)own->list.count));
    if (!places || !tu_classes_merge(self->widened, own, places->data))
        return false;
    bool can_stay = own->list.count == self->widened->list.count;
    for (int64_t i = 0; i < places->count; i++)
        can_stay &= ((const int64_t *)places->data)[i] == i;
    tu_record *fields = can_stay ? NULL : tu_classes_record(self->widened);
    if (!can_stay && (!fields || !tu_record_set(fields, PLACES, places)))
        return false;
    self->in_place = tu_retain(fields);
    self->last_own = tu_retain(tu_classes_in(packed));
    return self->last_own;
}

static bool replace_classes(tu_record *record, const tu_record *fields)
{
    return (!tu_record_get(record, "classes") || tu_record_remove(record, "classes")) &&
           (!tu_record_get(record, "class_ids") || tu_record_remove(record, "class_ids")) &&
           tu_add_fields(record, fields);
}

bool tu_joint_classes_widen(tu_joint_classes *self, tu_record *packed)
{
    if (self->is_fixed || !tu_record_get(packed, "classes"))
        return true;
    if (!tu_has_same_classes(packed, self->last_own) && !meet_list(self, packed))
        return false;
    return !self->in_place || replace_classes(packed, self->in_place);
}

static bool check_label(int64_t label, int64_t count)
{
    return (label >= 0 && label < count) ||
           tu_fail("it has the label %" PRId64 ", but %" PRId64 " classes", label, count);
}

/* How a sample's own classes lie among the joint ones: by their places, or else by their names. */
typedef struct {
    const tu_classes *joint;
    const tu_tensor *names;
    const tu_tensor *places;
    int64_t count; /* Of the joint ones. */
} mapping;

static int64_t own_count(const mapping *map)
{
    return (map->places ? map->places : map->names)->count;
}

/* Both give -1 on failure. */
static int64_t place_of_name(const tu_classes *joint, const char *name)
{
    const int64_t place = name ? tu_classes_find(joint, name) : -1;
    if (name && place < 0)
        tu_error_set(TU_ERROR_DATA, "its class '%s' is not among those of --classes", name);
    return place;
}

static int64_t place_of_index(const mapping *map, int64_t index)
{
    if (!check_label(index, own_count(map)))
        return -1;
    if (map->places)
        return ((const int64_t *)map->places->data)[index];
    const char *name = tu_string_at(map->names, index);
    const bool stays =
        name && index < map->count && strcmp(map->joint->list.items[index].name, name) == 0;
    return stays ? index : place_of_name(map->joint, name);
}

/* Turns a field's indices, or its own names, into indices into the joint classes. */
static bool move_indices(const mapping *map, tu_record *record, const char *field)
{
    tu_tensor *given = tu_record_get(record, field);
    const bool is_text = given && given->dtype == TU_TEXT;
    if (!given || (is_text ? map->places != NULL : !map->places && !map->names))
        return true;
    const tu_tensor *old = is_text ? given : tu_convert_exactly(given, TU_I64);
    int64_t *labels = old ? tu_add_zeros(record, field, TU_I64, &old->shape) : NULL;
    for (int64_t i = 0; labels && i < old->count; i++) {
        labels[i] = is_text ? place_of_name(map->joint, tu_string_at(given, i))
                            : place_of_index(map, ((const int64_t *)old->data)[i]);
        if (labels[i] < 0)
            return false;
    }
    return labels;
}

/* A float for each class is no list of indices: the values move, and stay as they are. */
static bool move_label(const mapping *map, tu_record *record)
{
    const tu_tensor *old = tu_record_get(record, "label");
    if (!old || !tu_is_float(old->dtype) || (!map->places && !map->names) ||
        !tu_shape_equal(&old->shape, TU_SHAPE(own_count(map))))
        return move_indices(map, record, "label");
    tu_tensor *moved = tu_tensor_zeros(TU_F64, TU_SHAPE(map->count));
    for (int64_t i = 0; moved && i < old->count; i++) {
        const double weight = tu_real_at(old, i);
        if (weight == 0)
            continue;
        const int64_t place = place_of_index(map, i);
        if (place < 0)
            return false;
        ((double *)moved->data)[place] += weight;
    }
    return moved && tu_record_set(record, "label", tu_convert(moved, old->dtype));
}

static bool give_classes(const tu_joint_classes *self, const tu_tensor *names, tu_record *record)
{
    const tu_tensor *places = tu_record_get(record, PLACES);
    if (!places && !self->is_fixed && !names)
        return true;
    const tu_tensor *own = tu_record_get(record, "classes");
    const mapping map = {self->classes, own ? own : names, places,
                         places && own ? own->count : (int64_t)self->classes->list.count};
    return move_label(&map, record) && move_indices(&map, record, "labels") &&
           (places ? tu_record_remove(record, PLACES) : replace_classes(record, self->fields));
}

bool tu_joint_classes_apply(const tu_joint_classes *self, const tu_tensor *names, tu_record *record)
{
    return give_classes(self, names, record) &&
           (!self->namesakes || !tu_record_get(record, "classes") ||
            tu_note_namesakes(record, self->namesakes));
}
