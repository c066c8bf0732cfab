/* Keeps the fields of core/space.h right. */
#include <string.h>

#include "call/axis_notes.h"
#include "call/space_edits.h"
#include "call/stage.h"

enum { LAYOUT, SPACING }; /* Their places in tu_space_fields. */

/* Of one call of a map. Spaces are kept by name in records, as the bytes of tensors. */
typedef struct tu_space_notes {
    tu_space_edits edits;

    /* The tensors that had the record's space, only to know them again: holding them would forbid
     * work in place. */
    tu_shape shape;
    TU_ARRAY(const tu_tensor *) tensors;
    tu_record *came;

    tu_record *told;
} space_notes;

static space_notes *notes_of(const tu_call *call)
{
    return call->axes ? call->axes->space : NULL;
}

static tu_tensor *packed(const tu_space *space)
{
    return tu_tensor_from(TU_U8, TU_SHAPE(sizeof *space), space);
}

/* The record may be NULL. */
static const tu_space *unpacked(const tu_record *spaces, const char *name)
{
    tu_tensor *bytes = spaces ? tu_record_get(spaces, name) : NULL;
    return bytes && tu_adopt(tu_retain(bytes)) ? bytes->data : NULL;
}

static bool is_space_field(const char *name)
{
    return tu_choice_index(TU_SPACE_FIELDS, name) >= 0;
}

static bool take_stock(space_notes *self, const tu_record *record)
{
    self->edits.space = tu_main_space(record);
    self->tensors.count = 0;
    memset(self->edits.is_told, 0, sizeof self->edits.is_told);
    if (!tu_record_clear(self->edits.fields) || !tu_record_clear(self->came))
        return false;
    const bool is_known = tu_space_is_known(&self->edits.space);
    tu_tensor *space = is_known ? packed(&self->edits.space) : NULL;
    if (is_known)
        self->shape = tu_described_field(record)->tensor->shape;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (is_space_field(field->name)) {
            if (!tu_record_set(self->edits.fields, field->name, field->tensor))
                return false;
        } else if (is_known && tu_shape_equal(&field->tensor->shape, &self->shape)) {
            if (!tu_array_push(&self->tensors, field->tensor) ||
                !tu_record_set(self->came, field->name, space))
                return false;
        }
    }
    return true;
}

/* After the stage */

static tu_space followed(const space_notes *self, const tu_field *field)
{
    const tu_shape *shape = &field->tensor->shape;
    const tu_space *told = unpacked(self->told, field->name);
    if (told)
        return told->rank == shape->rank ? *told : tu_space_unknown(shape->rank);
    for (size_t i = 0; i < self->tensors.count; i++) {
        if (self->tensors.items[i] == field->tensor && tu_shape_equal(shape, &self->shape))
            return self->edits.space;
    }
    return tu_space_unknown(shape->rank);
}

/* A result of the same shape would be written with this space, so it must not have another. */
static tu_space shared_with_results(const space_notes *self, const tu_record *record,
                                    const tu_field *described)
{
    tu_space space = followed(self, described);
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field == described || !field->is_result ||
            !tu_shape_equal(&field->tensor->shape, &described->tensor->shape))
            continue;
        const tu_space own = followed(self, field);
        if (tu_space_is_known(&own) && tu_space_is_known(&space))
            space = tu_space_common(&space, &own);
    }
    return space;
}

/* What the record's space is for, even if that no longer fits it; NULL if there is nothing. */
static const tu_field *subject_of(const space_notes *self, const tu_record *record)
{
    const tu_field *field = tu_described_field(record);
    if (!field)
        field = tu_record_main(record);
    if (field)
        return is_space_field(field->name) ? NULL : field;
    for (size_t i = 0; !field && i < self->came->fields.count; i++)
        field = tu_record_field(record, self->came->fields.items[i].name);
    return field;
}

static bool update(const space_notes *self, tu_record *record)
{
    const tu_field *described = subject_of(self, record);
    if (!described)
        return true;
    const tu_shape shape = described->tensor->shape;
    tu_space space = shared_with_results(self, record, described);
    if (!tu_take_space_edits(&self->edits, record, described, &space) ||
        !tu_write_space(&self->edits, &space, record))
        return false;
    /* Without a main field, the new layout might be taken for another's. */
    described = tu_described_field(record);
    return !described || tu_shape_equal(&described->tensor->shape, &shape) ||
           tu_record_drop_space(record);
}

static bool map_with_space(tu_record_hook *hook, const tu_call *call, tu_record *record,
                           bool follows_rate)
{
    space_notes *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->tensors) || !(self->edits.fields = tu_record_new()) ||
        !(self->came = tu_record_new()) || !(self->told = tu_record_new()) ||
        !take_stock(self, record))
        return false;
    tu_call noted = *call;
    noted.axes = &(struct tu_axis_notes){call->axes ? call->axes->rate : NULL, self};
    return (follows_rate ? tu_map_with_rate(hook, &noted, record) : hook(&noted, record)) &&
           update(self, record);
}

bool tu_map_with_axis_fields(tu_record_hook *hook, const tu_call *call, tu_record *record)
{
    if (tu_described_field(record)) {
        const tu_space space = tu_main_space(record);
        if (tu_space_is_known(&space))
            return map_with_space(hook, call, record, true);
    }
    return tu_map_with_rate(hook, call, record);
}

bool tu_map_setting_space(tu_record_hook *hook, const tu_call *call, tu_record *record)
{
    return notes_of(call) ? hook(call, record) : map_with_space(hook, call, record, false);
}

/* What stages tell */

bool tu_follows_space(const tu_call *call)
{
    return notes_of(call);
}

tu_space tu_field_space(const tu_call *call, const tu_field *field)
{
    const tu_space *space = notes_of(call) ? unpacked(notes_of(call)->came, field->name) : NULL;
    const int rank = field->tensor->shape.rank;
    return space && space->rank == rank ? *space : tu_space_unknown(rank);
}

bool tu_tell_named_space(const tu_call *call, const char *name, const tu_space *space)
{
    space_notes *self = notes_of(call);
    if (self && is_space_field(name))
        self->edits.is_told[tu_choice_index(TU_SPACE_FIELDS, name)] = true;
    const tu_space none = tu_space_unknown(0);
    return !self || is_space_field(name) ||
           tu_record_set(self->told, name, packed(space ? space : &none));
}

tu_tensor *tu_tell_space(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const tu_space *space)
{
    return result && (is_space_field(field->name) || tu_tell_named_space(call, field->name, space))
               ? result
               : NULL;
}

tu_tensor *tu_tell_space_kept(const tu_call *call, const tu_field *field, tu_tensor *result)
{
    if (!notes_of(call) || !result || !tu_shape_equal(&result->shape, &field->tensor->shape))
        return result;
    const tu_space space = tu_field_space(call, field);
    return tu_tell_space(call, field, result, &space);
}

tu_tensor *tu_note_space(const tu_call *call, const tu_field *field, tu_tensor *result,
                         const tu_space *space)
{
    return !notes_of(call) || tu_record_get(notes_of(call)->told, field->name)
               ? result
               : tu_tell_space(call, field, result, space);
}

/* For stages that follow spaces by themselves */

bool tu_has_param_spaces(const tu_stage *stage)
{
    return stage && (stage->param_spaces || tu_has_param_spaces(stage->outer));
}

bool tu_note_param_space(tu_stage *stage, const char *name, const tu_space *space)
{
    if (!tu_space_is_known(space))
        return !stage->param_spaces || tu_record_remove(stage->param_spaces, name);
    if (!stage->param_spaces)
        stage->param_spaces = tu_record_new();
    return stage->param_spaces && tu_record_set(stage->param_spaces, name, packed(space));
}

static const tu_space *param_space(const tu_stage *stage, const char *name)
{
    while (stage && !tu_record_get(stage->params, name))
        stage = stage->outer;
    return stage ? unpacked(stage->param_spaces, name) : NULL;
}

/* Whether the layout and spacing that have been set are meant for the record as it is now. */
static bool fit_already(const space_notes *self, const tu_record *record)
{
    if (!tu_has_space_edits(&self->edits, record))
        return false;
    const tu_space space = tu_main_space(record);
    return tu_space_is_known(&space) && (!self->edits.is_told[LAYOUT] || *space.layout) &&
           (!self->edits.is_told[SPACING] || tu_space_has_spacing(&space));
}

/* Later work follows what has been set, as if it were another stage. */
static bool start_again(space_notes *self, tu_record *record)
{
    if (!update(self, record))
        return false;
    const tu_field *described = tu_described_field(record);
    const tu_space none = tu_space_unknown(0);
    if (described && !tu_record_remove(self->told, described->name))
        return false;
    for (size_t i = 0; i < self->told->fields.count; i++) {
        if (!tu_record_set(self->told, self->told->fields.items[i].name, packed(&none)))
            return false;
    }
    return take_stock(self, record);
}

bool tu_named_space(const tu_call *call, tu_record *record, const char *name, bool is_set,
                    tu_space *space)
{
    space_notes *self = notes_of(call);
    *space = tu_space_unknown(0);
    if (!self || is_space_field(name))
        return true;
    if (fit_already(self, record) && !start_again(self, record))
        return false;
    const tu_space *found = is_set ? unpacked(self->told, name) : NULL;
    if (!found)
        found = tu_record_get(record, name) ? unpacked(self->came, name)
                                            : param_space(call->stage, name);
    if (found)
        *space = *found;
    return true;
}

bool tu_check_space_field(const tu_call *call, const tu_record *record, const char *name)
{
    const space_notes *self = notes_of(call);
    const tu_field *described = self && tu_space_has(&self->edits.space, name) &&
                                        !tu_has_space_edit(&self->edits, record, name)
                                    ? subject_of(self, record)
                                    : NULL;
    if (!described)
        return true;
    const tu_space space = followed(self, described);
    return !tu_space_has(&space, name) || tu_spaces_agree(&space, &self->edits.space, name) ||
           tu_fail_usage("%s has changed with %s; read the old one before that is set, or the new "
                         "one in the next stage",
                         name, described->name);
}
