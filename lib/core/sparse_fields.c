#include "core/sparse_fields.h"

#include <fnmatch.h>
#include <string.h>

#include "core/deferred.h"

static const char *const suffixes[TU_SPARSE_PARTS] = {"values", "indices", "dense_shape"};

const char *tu_sparse_part_name(const char *name, tu_sparse_part part)
{
    return tu_sprintf("%s/%s", name, suffixes[part]);
}

bool tu_has_sparse(const tu_record *record, const char *name)
{
    bool found = record->fields.count >= TU_SPARSE_PARTS;
    for (tu_sparse_part part = 0; found && part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, part);
        found = field && tu_record_get(record, field);
    }
    return found;
}

const char *tu_sparse_owner(const tu_record *record, const char *field)
{
    const char *slash = strrchr(field, '/');
    for (size_t i = 0; slash && slash > field && i < TU_COUNT(suffixes); i++) {
        if (strcmp(slash + 1, suffixes[i]) != 0)
            continue;
        const char *name = tu_sprintf("%.*s", (int)(slash - field), field);
        return name && tu_has_sparse(record, name) ? name : NULL;
    }
    return NULL;
}

bool tu_is_sparse_lead(const char *part)
{
    const char *slash = strrchr(part, '/');
    return slash && strcmp(slash + 1, suffixes[TU_SPARSE_VALUES]) == 0;
}

const char *tu_first_sparse(const tu_record *record)
{
    const char *name = NULL;
    for (size_t i = 0; !name && i < record->fields.count; i++)
        name = tu_sparse_owner(record, record->fields.items[i].name);
    return name;
}

bool tu_refuse_sparse(const char *name)
{
    return tu_fail("%s is sparse, and a dense tensor is needed; tmath '%s = dense(%s)' makes one",
                   name, name, name);
}

bool tu_check_dense_choice(const tu_record *record, const tu_words *patterns, const tu_words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *owner = tu_sparse_owner(record, names->items[i]);
        if (owner && !tu_words_have(patterns, names->items[i]))
            return tu_refuse_sparse(owner);
    }
    return true;
}

bool tu_match_sparse(const tu_record *record, const char *pattern, tu_words *parts)
{
    *parts = (tu_words){0};
    if (tu_record_get(record, pattern))
        return true;
    const bool is_name = tu_has_sparse(record, pattern);
    for (size_t i = 0; i < record->fields.count; i++) {
        const char *field = record->fields.items[i].name;
        const char *owner = tu_sparse_owner(record, field);
        if (!owner || (is_name ? strcmp(pattern, owner) : fnmatch(pattern, owner, 0)) != 0)
            continue;
        if (!parts->items && !(parts->items = tu_alloc(record->fields.count, sizeof(char *))))
            return false;
        parts->items[parts->count++] = field;
    }
    return true;
}

static bool matches_field(const tu_record *record, const char *glob)
{
    bool found = false;
    for (size_t i = 0; !found && i < record->fields.count; i++)
        found = fnmatch(glob, record->fields.items[i].name, 0) == 0;
    return found;
}

bool tu_select_with_sparse(const tu_record *record, const tu_words *patterns, tu_words *names)
{
    if (!tu_first_sparse(record))
        return tu_record_select(record, patterns, names);
    TU_ARRAY(const char *) *all = tu_alloc(1, sizeof *all);
    if (!all || !tu_array_scoped(all))
        return false;
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        tu_words parts;
        if (!tu_match_sparse(record, pattern, &parts) ||
            ((parts.count == 0 || matches_field(record, pattern)) && !tu_array_push(all, pattern)))
            return false;
        for (size_t k = 0; k < parts.count; k++) {
            if (!tu_array_push(all, parts.items[k]))
                return false;
        }
    }
    return tu_record_select(record, &(tu_words){all->items, all->count}, names);
}

bool tu_remove_sparse(tu_record *record, const char *name)
{
    if (!tu_has_sparse(record, name))
        return true;
    for (tu_sparse_part part = 0; part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, part);
        if (!field || !tu_record_remove(record, field))
            return false;
    }
    return true;
}

bool tu_settle_sparse(tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        if (tu_is_deferred(field->tensor) && tu_sparse_owner(record, field->name) &&
            !tu_settle_held(&field->tensor))
            return false;
    }
    return true;
}

static bool check_parts_fit(const tu_record *record, const char *name)
{
    const tu_tensor *parts[TU_SPARSE_PARTS];
    for (int part = 0; part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, (tu_sparse_part)part);
        if (!field || !(parts[part] = tu_record_need(record, field)))
            return false;
    }
    const tu_shape *indices = &parts[TU_SPARSE_INDICES]->shape;
    const tu_tensor *values = parts[TU_SPARSE_VALUES];
    return (values->shape.rank == 1 &&
            tu_shape_equal(indices, TU_SHAPE(values->count, parts[TU_SPARSE_SHAPE]->count))) ||
           tu_fail("the sparse tensor %s would have values of shape %s for indices of %s; work on "
                   "dense(%s) instead",
                   name, TU_SHAPE_TEXT(&values->shape), TU_SHAPE_TEXT(indices), name);
}

bool tu_check_sparse_results(const tu_record *record)
{
    for (size_t i = 0; !record->is_bare && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const char *name = field->is_result ? tu_sparse_owner(record, field->name) : NULL;
        if (name && !check_parts_fit(record, name))
            return false;
    }
    return true;
}
