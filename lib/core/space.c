#include "core/space.h"

#include <math.h>
#include <string.h>

#include "core/deferred.h"
#include "core/element.h"
#include "core/sparse_fields.h"

static const struct {
    const char *spelling;
    const char *full_name;
    const char *others;
    double metres;
} units[] = {
    {"pm", "picometer", "picometre", 1e-12},
    {"A", "angstrom", "Angstrom|\xC3\x85|\xE2\x84\xAB", 1e-10},
    {"nm", "nanometer", "nanometre|nanometers", 1e-9},
    {"um", "micrometer", "micrometre|micrometers|micron|microns|\xC2\xB5m|\xCE\xBCm", 1e-6},
    {"mm", "millimeter", "millimetre|millimeters", 1e-3},
    {"cm", "centimeter", "centimetre|centimeters", 1e-2},
    {"in", "inch", "inches", .0254},
    {"m", "meter", "metre|meters", 1},
    {"km", "kilometer", "kilometre|kilometers", 1e3},
};

static int find_unit(const char *name)
{
    for (size_t i = 0; i < TU_COUNT(units); i++) {
        if (strcmp(name, units[i].spelling) == 0 || strcmp(name, units[i].full_name) == 0 ||
            tu_choice_index(units[i].others, name) >= 0)
            return (int)i;
    }
    return -1;
}

const char *tu_unit_spelling(const char *name)
{
    return find_unit(name) < 0 ? NULL : units[find_unit(name)].spelling;
}

const char *tu_unit_full_name(const char *name)
{
    return find_unit(name) < 0 ? NULL : units[find_unit(name)].full_name;
}

double tu_unit_metres(const char *name)
{
    return find_unit(name) < 0 ? NAN : units[find_unit(name)].metres;
}

tu_space tu_space_unknown(int rank)
{
    tu_space space = {.rank = rank};
    for (int axis = 0; axis < TU_MAX_RANK; axis++)
        space.spacing[axis] = NAN;
    return space;
}

bool tu_space_has_spacing(const tu_space *space)
{
    for (int axis = 0; axis < space->rank; axis++) {
        if (!isnan(space->spacing[axis]))
            return true;
    }
    return false;
}

int tu_space_axis(const tu_space *space, char letter)
{
    const char *found = strchr(space->layout, letter);
    return found ? (int)(found - space->layout) : -1;
}

bool tu_is_layout(const char *layout)
{
    for (const char *at = layout; *at; at++) {
        if (!strchr(TU_LAYOUT_LETTERS, *at) || (*at != 'n' && strchr(at + 1, *at)))
            return false;
    }
    return *layout && strlen(layout) <= TU_MAX_RANK;
}

/* Leaves `to` as it is unless the field is one short string. */
static void read_word(const tu_record *record, const char *name, char *to, size_t most)
{
    const tu_tensor *text = tu_record_get(record, name);
    if (!text || text->dtype != TU_TEXT || text->shape.rank != 0)
        return;
    const tu_bytes word = tu_text_at(text, 0);
    if (word.size <= most)
        memcpy(to, word.data, word.size);
}

static const tu_tensor *reals_named(const tu_record *record, const char *name,
                                    const tu_shape *shape)
{
    const tu_tensor *found = tu_record_get(record, name);
    return found && !tu_is_deferred(found) && tu_shape_equal(&found->shape, shape) &&
                   (tu_is_float(found->dtype) || tu_is_integer(found->dtype))
               ? found
               : NULL;
}

static const tu_field *first_of_rank(const tu_record *record, int rank)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->tensor->shape.rank == rank && field->tensor->dtype != TU_TEXT &&
            tu_choice_index(TU_SPACE_FIELDS, field->name) < 0 &&
            !tu_sparse_owner(record, field->name))
            return field;
    }
    return NULL;
}

const tu_field *tu_described_field(const tu_record *record)
{
    if (!tu_record_get(record, "layout") && !tu_record_get(record, "spacing"))
        return NULL;
    const tu_error before = *tu_last_error();
    const tu_field *field = tu_record_main(record);
    *tu_last_error() = before;
    if (field)
        return tu_choice_index(TU_SPACE_FIELDS, field->name) < 0 ? field : NULL;
    char layout[TU_MAX_RANK + 1] = "";
    read_word(record, "layout", layout, TU_MAX_RANK);
    return tu_is_layout(layout) ? first_of_rank(record, (int)strlen(layout)) : NULL;
}

tu_space tu_record_space(const tu_record *record, const tu_tensor *tensor)
{
    tu_space space = tu_space_unknown(tensor->shape.rank);
    const tu_field *described = tu_described_field(record);
    if (!described || !tu_shape_equal(&described->tensor->shape, &tensor->shape))
        return space;
    read_word(record, "layout", space.layout, TU_MAX_RANK);
    if (!tu_is_layout(space.layout) || strlen(space.layout) != (size_t)space.rank)
        memset(space.layout, 0, sizeof space.layout);
    const tu_tensor *spacing = reals_named(record, "spacing", TU_SHAPE(space.rank));
    for (int axis = 0; spacing && axis < space.rank; axis++) {
        const double step = tu_real_at(spacing, axis);
        space.spacing[axis] = isfinite(step) && step > 0 ? step : NAN;
    }
    if (tu_space_has_spacing(&space))
        read_word(record, "unit", space.unit, TU_LONGEST_UNIT);
    const tu_tensor *affine = *space.layout ? reals_named(record, "affine", TU_SHAPE(4, 4)) : NULL;
    space.has_affine = affine;
    for (int i = 0; affine && i < 16; i++)
        space.affine[i / 4][i % 4] = tu_real_at(affine, i);
    return space;
}

tu_space tu_main_space(const tu_record *record)
{
    const tu_field *described = tu_described_field(record);
    return described ? tu_record_space(record, described->tensor) : tu_space_unknown(0);
}

bool tu_space_has(const tu_space *space, const char *field)
{
    const bool has[] = {*space->layout, tu_space_has_spacing(space),
                        *space->unit && tu_space_has_spacing(space), space->has_affine};
    const int index = tu_choice_index(TU_SPACE_FIELDS, field);
    return index >= 0 && has[index];
}

tu_tensor *tu_space_field(const tu_space *space, const char *field)
{
    if (strcmp(field, "spacing") == 0)
        return tu_tensor_from(TU_F64, TU_SHAPE(space->rank), space->spacing);
    if (strcmp(field, "affine") == 0)
        return tu_tensor_from(TU_F64, TU_SHAPE(4, 4), space->affine);
    return tu_tensor_string(strcmp(field, "unit") == 0 ? space->unit : space->layout);
}

const char *const tu_space_fields[TU_SPACE_FIELD_COUNT] = {"layout", "spacing", "unit", "affine"};

bool tu_record_add_space(tu_record *record, const tu_space *space)
{
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        const char *name = tu_space_fields[i];
        if (tu_space_has(space, name) && !tu_record_set(record, name, tu_space_field(space, name)))
            return false;
    }
    return true;
}

bool tu_record_set_space(tu_record *record, const tu_space *space)
{
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        if (!tu_space_has(space, tu_space_fields[i]) &&
            !tu_record_remove(record, tu_space_fields[i]))
            return false;
    }
    return tu_record_add_space(record, space);
}

tu_record *tu_record_in_space(tu_tensor *tensor, const tu_space *space)
{
    tu_record *record = tu_record_bare(tensor);
    return record && tu_record_set_space(record, space) ? record : NULL;
}

bool tu_is_space_field(const tu_record *record, const char *name)
{
    if (tu_choice_index(TU_SPACE_FIELDS, name) < 0)
        return false;
    const tu_space space = tu_main_space(record);
    return tu_space_has(&space, name);
}

bool tu_is_bare_but_for_space(const tu_record *record)
{
    if (record->is_bare || !tu_record_get(record, "x") || !tu_is_space_field(record, "layout"))
        return record->is_bare;
    size_t count = 1;
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++)
        count += tu_is_space_field(record, tu_space_fields[i]);
    return count == record->fields.count;
}

bool tu_record_drop_space(tu_record *record)
{
    const bool is_bare = tu_is_bare_but_for_space(record);
    const tu_space space = tu_main_space(record);
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        if (tu_space_has(&space, tu_space_fields[i]) &&
            !tu_record_remove(record, tu_space_fields[i]))
            return false;
    }
    record->is_bare = is_bare;
    return true;
}

tu_record *tu_record_without_space(const tu_record *record)
{
    tu_record *copy = tu_record_copy(record);
    return copy && tu_record_drop_space(copy) ? copy : NULL;
}

bool tu_record_select_data(const tu_record *record, const tu_words *patterns, tu_words *names)
{
    if (!tu_record_select(record, patterns, names))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (!tu_is_space_field(record, names->items[i]) || tu_words_have(patterns, names->items[i]))
            names->items[kept++] = names->items[i];
    }
    /* A glob that matches nothing else was meant for them. */
    names->count = kept > 0 ? kept : names->count;
    return true;
}
