#include "dataset/classes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "io/bounds.h"
#include "op/cast.h"

static void destroy(void *object)
{
    tu_classes *classes = object;
    for (size_t i = 0; i < classes->list.count; i++)
        free(classes->list.items[i].name);
    free(classes->list.items);
    tu_release(classes->by_name);
    tu_release(classes->by_id);
    tu_release(classes->aliases);
}

tu_classes *tu_classes_new(void)
{
    tu_classes *classes = tu_object_new(sizeof *classes, destroy);
    if (!classes)
        return NULL;
    classes->by_name = tu_retain(tu_dict_new());
    classes->by_id = tu_retain(tu_dict_new());
    return classes->by_name && classes->by_id ? classes : NULL;
}

int64_t tu_classes_find(const tu_classes *classes, const char *name)
{
    const int64_t *index = tu_dict_find(classes->by_name, name, strlen(name));
    return index ? *index : -1;
}

int64_t tu_classes_find_id(const tu_classes *classes, int64_t id)
{
    const int64_t *index = tu_dict_find(classes->by_id, &id, sizeof id);
    return index ? *index : -1;
}

bool tu_classes_add(tu_classes *classes, const char *name, int64_t id)
{
    const int64_t index = (int64_t)classes->list.count;
    classes->has_ids |= id != TU_NO_CLASS_ID;
    if ((id == TU_NO_CLASS_ID || tu_classes_find_id(classes, id) >= 0) &&
        __builtin_add_overflow(classes->largest_id, 1, &id))
        return tu_fail("no id is left for the class '%s'", name);
    classes->largest_id = tu_max(classes->largest_id, id);
    if (!tu_array_reserve(&classes->list, classes->list.count + 1))
        return false;
    char *copy = strdup(name);
    if (!copy)
        return tu_out_of_memory(strlen(name));
    classes->list.items[classes->list.count++] = (tu_class){copy, id};
    return tu_dict_put(classes->by_id, &id, sizeof id, index) &&
           (tu_classes_find(classes, name) >= 0 ||
            tu_dict_put(classes->by_name, name, strlen(name), index));
}

int64_t tu_classes_intern(tu_classes *classes, const char *name)
{
    if (tu_classes_find(classes, name) < 0 && !tu_classes_add(classes, name, TU_NO_CLASS_ID))
        return -1;
    return tu_classes_find(classes, name);
}

bool tu_classes_extend(tu_classes *classes, int64_t count)
{
    if (count > TU_MOST_NUMBERED_CLASSES)
        return tu_fail("the class number %" PRId64 " has no name; the limit is %d such classes",
                       count - 1, TU_MOST_NUMBERED_CLASSES);
    while ((int64_t)classes->list.count < count) {
        TU_SCOPE;
        const char *name = tu_sprintf("%zu", classes->list.count);
        if (!name || !tu_classes_add(classes, name, TU_NO_CLASS_ID))
            return false;
    }
    return true;
}

bool tu_classes_merge(tu_classes *classes, const tu_classes *others, int64_t *places)
{
    TU_SCOPE;
    bool *is_taken = tu_alloc(classes->list.count + others->list.count, sizeof(bool));
    for (size_t i = 0; is_taken && i < others->list.count; i++) {
        const tu_class *other = &others->list.items[i];
        const bool is_in_place =
            i < classes->list.count && strcmp(classes->list.items[i].name, other->name) == 0;
        int64_t place = is_in_place ? (int64_t)i : tu_classes_find(classes, other->name);
        if (other->is_repeat)
            place = tu_classes_find(classes, other->name);
        if (place < 0 || (is_taken[place] && !other->is_repeat)) {
            place = (int64_t)classes->list.count;
            if (!tu_classes_add(classes, other->name, others->has_ids ? other->id : TU_NO_CLASS_ID))
                return false;
        }
        is_taken[place] = true;
        if (places)
            places[i] = place;
    }
    return is_taken;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const tu_class *)a)->name, ((const tu_class *)b)->name);
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t first = ((const tu_class *)a)->id;
    const int64_t second = ((const tu_class *)b)->id;
    return (first > second) - (first < second);
}

static tu_classes *sorted(const tu_classes *classes, int (*compare)(const void *, const void *))
{
    tu_classes *result = classes ? tu_classes_new() : NULL;
    tu_class *list = result ? tu_alloc(classes->list.count, sizeof *list) : NULL;
    if (!list)
        return NULL;
    for (size_t i = 0; i < classes->list.count; i++)
        list[i] = classes->list.items[i];
    qsort(list, classes->list.count, sizeof *list, compare);
    for (size_t i = 0; i < classes->list.count; i++) {
        if (!tu_classes_add(result, list[i].name, classes->has_ids ? list[i].id : TU_NO_CLASS_ID))
            return NULL;
    }
    result->is_sorted = compare == compare_names;
    return result;
}

tu_classes *tu_classes_by_name(const tu_classes *classes)
{
    return sorted(classes, compare_names);
}

tu_classes *tu_classes_by_id(const tu_classes *classes)
{
    return sorted(classes, compare_ids);
}

tu_classes *tu_classes_as_listed(const tu_record *record)
{
    const tu_tensor *names = tu_record_need(record, "classes");
    tu_tensor *ids = tu_record_get(record, "class_ids");
    tu_classes *classes = names ? tu_classes_new() : NULL;
    if (!classes)
        return NULL;
    if (names->shape.rank > 1 || (ids && ids->count != names->count))
        return tu_fail_null("classes is %s, but must be a vector as long as any class_ids",
                            TU_SHAPE_TEXT(&names->shape));
    const tu_tensor *numbers = ids ? tu_convert_exactly(ids, TU_I64) : NULL;
    if (ids && !numbers)
        return tu_fail_in_null("class_ids");
    for (int64_t i = 0; i < names->count; i++) {
        TU_SCOPE;
        const char *name = tu_string_at(names, i);
        const int64_t id = numbers ? ((const int64_t *)numbers->data)[i] : TU_NO_CLASS_ID;
        if (!name || !tu_classes_add(classes, name, id))
            return NULL;
    }
    return classes;
}

tu_record *tu_classes_record(const tu_classes *classes)
{
    const int64_t count = (int64_t)classes->list.count;
    tu_record *record = tu_record_new();
    const char **names = tu_alloc(classes->list.count, sizeof *names);
    tu_tensor *ids = tu_tensor_new(TU_I64, TU_SHAPE(count));
    if (!record || !names || !ids)
        return NULL;
    int64_t longest = 0;
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        names[i] = classes->list.items[i].name;
        longest = tu_max(longest, (int64_t)strlen(names[i]));
        total += (int64_t)strlen(names[i]);
        ((int64_t *)ids->data)[i] = classes->list.items[i].id;
    }
    if (!tu_check_padding(count, longest, total))
        return tu_fail_in_null("the classes");
    const bool ok = tu_record_set(record, "classes", tu_tensor_strings(names, count)) &&
                    (!classes->has_ids || tu_record_set(record, "class_ids", ids));
    return ok ? record : NULL;
}

static const char *const class_fields[] = {"classes", "class_ids"};

tu_record *tu_classes_in(const tu_record *record)
{
    tu_record *classes = tu_record_new();
    for (size_t i = 0; classes && i < TU_COUNT(class_fields); i++) {
        tu_tensor *tensor = tu_record_get(record, class_fields[i]);
        /* A view would keep all of its record's bytes alive. */
        if (tensor && !tu_record_set(classes, class_fields[i], tu_tensor_copy(tensor)))
            return NULL;
    }
    return classes;
}

bool tu_has_same_field(const tu_record *record, const tu_record *other, const char *name)
{
    const tu_tensor *a = tu_record_get(record, name);
    const tu_tensor *b = other ? tu_record_get(other, name) : NULL;
    return a == b || (a && b && a->dtype == b->dtype && a->item_size == b->item_size &&
                      tu_shape_equal(&a->shape, &b->shape) &&
                      memcmp(a->data, b->data, tu_tensor_size(a)) == 0);
}

bool tu_has_same_classes(const tu_record *record, const tu_record *other)
{
    return tu_has_same_field(record, other, "classes") &&
           tu_has_same_field(record, other, "class_ids");
}
