#include "op/census.h"

#include <stdlib.h>
#include <string.h>

#include "core/element.h"
#include "op/batch.h"

enum { MOST_GUESSED_CHANNELS = 16 };

static void destroy(void *object)
{
    tu_census *census = object;
    for (size_t i = 0; i < census->fields.count; i++) {
        free((char *)census->fields.items[i].summary.name);
        free(census->fields.items[i].channels);
    }
    for (size_t i = 0; i < census->classes.count; i++)
        free(census->classes.items[i].name);
    free(census->fields.items);
    free(census->classes.items);
    tu_release(census->field_places);
    tu_release(census->class_places);
}

tu_census *tu_census_new(bool insists_on_channels)
{
    tu_census *census = tu_object_new(sizeof *census, destroy);
    if (!census)
        return NULL;
    census->insists_on_channels = insists_on_channels;
    census->field_places = tu_retain(tu_dict_new());
    census->class_places = tu_retain(tu_dict_new());
    return census->field_places && census->class_places ? census : NULL;
}

static int64_t count_channels(const tu_census *census, tu_dtype dtype, const tu_shape *shape)
{
    const int64_t last = shape->rank > 0 ? shape->dim[shape->rank - 1] : 0;
    const bool looks_so = shape->rank >= 2 && last <= MOST_GUESSED_CHANNELS;
    const bool has_values = tu_shape_product(shape, 0, shape->rank) > 0;
    return dtype != TU_TEXT && (looks_so || (census->insists_on_channels && has_values)) ? last : 0;
}

static tu_census_field *find_field(tu_census *census, const tu_field *field, const tu_shape *shape)
{
    const tu_dtype dtype = field->tensor->dtype;
    const char *key = tu_sprintf("%d %s", (int)dtype, field->name);
    if (!key)
        return NULL;
    const int64_t *place = tu_dict_find(census->field_places, key, strlen(key));
    if (place)
        return &census->fields.items[*place];
    const size_t index = census->fields.count;
    if (!tu_array_push(&census->fields,
                       (tu_census_field){.summary = {strdup(field->name), dtype, *shape}}))
        return NULL;
    tu_census_field *fresh = &census->fields.items[index];
    fresh->channel_count = count_channels(census, dtype, shape);
    fresh->channels = calloc((size_t)fresh->channel_count + 1, sizeof(tu_statistics));
    if (!fresh->summary.name || !fresh->channels)
        return tu_out_of_memory((size_t)fresh->channel_count * sizeof(tu_statistics));
    return tu_dict_put(census->field_places, key, strlen(key), (int64_t)index) ? fresh : NULL;
}

static void fold_channels(tu_census_field *total)
{
    for (int64_t i = 0; i < total->channel_count; i++)
        tu_statistics_merge(&total->summary.statistics, &total->channels[i]);
}

bool tu_census_add_field(tu_census *census, const tu_field *field)
{
    const tu_shape *whole = &field->tensor->shape;
    tu_census_field *total = find_field(census, field, whole);
    if (!total)
        return false;
    total->records++;
    tu_shape *shape = &total->summary.shape;
    shape->rank = shape->rank == whole->rank ? shape->rank : -1;
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dim[axis] = shape->dim[axis] == whole->dim[axis] ? shape->dim[axis] : -1;
    const tu_tensor *tensor = field->tensor;
    if (tensor->dtype == TU_TEXT || tensor->count == 0)
        return true;
    if (count_channels(census, tensor->dtype, whole) != total->channel_count) {
        fold_channels(total);
        total->channel_count = 0;
    }
    return total->channel_count > 0
               ? tu_statistics_add(total->channels, total->channel_count, tensor)
               : tu_statistics_add(&total->summary.statistics, 1, tensor);
}

static tu_census_class *find_class(tu_census *census, const char *name, int64_t number)
{
    if (!name)
        return NULL;
    const int64_t *place = tu_dict_find(census->class_places, name, strlen(name));
    if (place)
        return &census->classes.items[*place];
    const size_t index = census->classes.count;
    if (!tu_array_push(&census->classes, (tu_census_class){.name = strdup(name), number}))
        return NULL;
    if (!census->classes.items[index].name)
        return tu_out_of_memory(strlen(name));
    return tu_dict_put(census->class_places, name, strlen(name), (int64_t)index)
               ? &census->classes.items[index]
               : NULL;
}

/* So that a class which nothing has is listed too. */
static bool list_classes(tu_census *census, const tu_tensor *names)
{
    const uint64_t hash = tu_hash_bytes(names->item_size, names->data, tu_tensor_size(names));
    for (int64_t i = 0; hash != census->classes_hash && i < names->count; i++) {
        if (!find_class(census, tu_string_at(names, i), i))
            return false;
    }
    census->classes_hash = hash;
    return true;
}

static bool count_labels(tu_census *census, const tu_tensor *labels, const tu_tensor *names,
                         bool are_of_boxes)
{
    if (!labels || !tu_is_integer(labels->dtype))
        return true;
    *(are_of_boxes ? &census->labelled_boxes : &census->labelled_samples) += labels->count;
    for (int64_t i = 0; i < labels->count; i++) {
        TU_SCOPE;
        const double label = tu_real_at(labels, i);
        const int64_t number = label < 0x1p63 ? (int64_t)label : INT64_MAX;
        const bool has_name = names && number >= 0 && number < names->count;
        tu_census_class *class = find_class(
            census, has_name ? tu_string_at(names, number) : tu_string_at(labels, i), number);
        if (!class)
            return false;
        *(are_of_boxes ? &class->boxes : &class->samples) += 1;
    }
    return true;
}

static bool add_batch(tu_census *census, const tu_record *batch)
{
    tu_batch_split split;
    if (!tu_batch_plan_split(batch, &(tu_words){(const char *[]){"boxes"}, 1}, &split))
        return false;
    for (int64_t i = 0; i < split.rows; i++) {
        TU_SCOPE;
        const tu_record *sample = tu_batch_row(&split, i);
        if (!sample || !tu_census_add_classes(census, sample))
            return false;
    }
    return true;
}

bool tu_census_add_classes(tu_census *census, const tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    if (boxes && boxes->shape.rank == 3 && boxes->count > 0)
        return add_batch(census, record);
    const tu_tensor *names = tu_record_get(record, "classes");
    if (names && names->shape.rank == 2 && names->count > 0)
        names = tu_tensor_row(names, 0);
    if (names && (names->dtype != TU_TEXT || names->shape.rank != 1))
        names = NULL;
    if (names && !list_classes(census, names))
        return false;
    if (boxes && boxes->shape.rank == 2) {
        census->has_boxes = true;
        census->boxes += boxes->shape.dim[0];
        if (!count_labels(census, tu_record_get(record, "labels"), names, true))
            return false;
    }
    const tu_tensor *label = tu_record_get(record, "label");
    return !label || label->shape.rank > 1 || count_labels(census, label, names, false);
}

static int compare_classes(const void *a, const void *b)
{
    const tu_census_class *first = a;
    const tu_census_class *second = b;
    if (first->number == second->number)
        return strcmp(first->name, second->name);
    return first->number < second->number ? -1 : 1;
}

void tu_census_finish(tu_census *census)
{
    for (size_t i = 0; i < census->fields.count; i++)
        fold_channels(&census->fields.items[i]);
    if (census->classes.count > 1)
        qsort(census->classes.items, census->classes.count, sizeof(tu_census_class),
              compare_classes);
}
