#include "run/slabs.h"

#include <string.h>

#include "core/sparse_fields.h"
#include "op/halo.h"

typedef struct {
    tu_object object;
    tu_pipeline *pipeline;
    const tu_node *node;
    tu_call call;
    tu_record *model; /* The record as it came, but for the large field's data. */
    const char *name; /* Of that field. */
    tu_tensor *input;
    tu_cuts cuts;
    tu_record *first; /* What became of the first slab's record. */

    /* The last slab's input, where the next may overlap it, and the elements of a usual one. */
    tu_tensor *previous;
    tu_section kept;
    int64_t room;
} cutter;

static void destroy(void *object)
{
    const cutter *self = object;
    tu_release(self->model);
    tu_release(self->input);
    tu_release(self->first);
    tu_release(self->previous);
}

static bool is_large(const tu_tensor *tensor)
{
    return tensor && tensor->dtype != TU_TEXT && tensor->shape.rank > 0 &&
           tu_tensor_size(tensor) >= TU_LEAST_CUT;
}

bool tu_may_cut(const tu_node *node, const tu_record *record)
{
    const tu_hooks *hooks = &node->stage->hooks;
    if (!hooks->plan_slabs || node->kind != TU_NODE_MAP || node->hook != hooks->map)
        return false;
    for (size_t i = 0; i < record->fields.count; i++) {
        if (is_large(record->fields.items[i].tensor))
            return true;
    }
    return false;
}

static bool place_slab(const cutter *self, const tu_section *output, tu_slab *slab)
{
    const tu_hooks *hooks = &self->node->stage->hooks;
    *slab = (tu_slab){self->input->shape, tu_section_within(output, &self->input->shape), *output};
    return !hooks->input_needed || hooks->input_needed(&self->call, self->model, slab);
}

static tu_range span_of(const cutter *self, const tu_section *section)
{
    return tu_section_span(section, &self->input->shape);
}

/* Finds the largest input of a slab, and whether they can all be had from one pass. */
static bool survey(cutter *self, bool *is_in_order, bool *overlaps)
{
    const tu_section all = tu_section_all(&self->input->shape);
    tu_range last = {0, 0};
    *is_in_order = true;
    for (int64_t index = 0;
         self->node->stage->hooks.input_needed && index < tu_cuts_count(&self->cuts); index++) {
        TU_SCOPE;
        const tu_section output = tu_cuts_slab(&self->cuts, index);
        tu_slab slab;
        if (!place_slab(self, &output, &slab))
            return false;
        const tu_range span = span_of(self, &slab.input);
        const tu_section inside = tu_section_meet(&slab.input, &all);
        *is_in_order &= tu_section_count(&inside) == tu_section_count(&slab.input) &&
                        tu_section_is_contiguous(&slab.input, &slab.whole) &&
                        span.begin >= last.begin && span.end >= last.end;
        *overlaps |= span.begin < last.end;
        self->room = tu_max(self->room, tu_section_count(&slab.input));
        last = span;
    }
    return true;
}

/* Reads the rest of a contiguous section, a little at a time. */
static bool fill(const cutter *self, const tu_section *section, int64_t filled, tu_tensor *to)
{
    const tu_shape shape = tu_section_shape(section);
    const int cut_axes = self->cuts.leading.rank;
    const int64_t row = tu_shape_product(&shape, cut_axes, shape.rank);
    const int64_t most = tu_max(TU_SLAB_SIZE / (row * (int64_t)to->item_size), 1);
    for (int64_t done = filled / row; done < tu_shape_product(&shape, 0, cut_axes);) {
        TU_SCOPE;
        tu_section part = *section;
        int64_t rest = done;
        for (int axis = cut_axes - 1; axis >= 0; rest /= shape.dim[axis--]) {
            tu_range *range = &part.along[axis];
            range->begin += rest % shape.dim[axis];
            range->end = tu_min(range->end, range->begin + (axis == cut_axes - 1 ? most : 1));
        }
        const tu_tensor *rows = tu_read_section(self->input, &part);
        if (!rows)
            return false;
        memcpy((char *)to->data + (size_t)(done * row) * to->item_size, rows->data,
               tu_tensor_size(rows));
        done += rows->count / row;
    }
    return true;
}

/* The overlap moves to the front of the last slab's own memory, if nothing else still reads it. */
static tu_tensor *read_overlapping(cutter *self, const tu_section *section)
{
    const tu_range needed = span_of(self, section);
    tu_tensor *previous = self->previous ? tu_adopt(self->previous) : NULL;
    const tu_range kept = previous ? span_of(self, &self->kept) : needed;
    const int64_t shared = previous ? tu_max(kept.end - needed.begin, 0) : 0;
    tu_tensor *room = previous && tu_tensor_is_reusable(previous)
                          ? previous
                          : tu_tensor_like(self->input, TU_SHAPE(self->room));
    self->previous = tu_retain(room);
    self->kept = *section;
    if (room && shared > 0)
        memmove(room->data,
                (char *)previous->data + (size_t)(needed.begin - kept.begin) * room->item_size,
                (size_t)shared * room->item_size);
    const tu_shape shape = tu_section_shape(section);
    return room && fill(self, section, shared, room) ? tu_tensor_view(room, 0, &shape) : NULL;
}

/* A record that alone holds the slab's input, so that the stage may work in place. */
static tu_record *slab_record(cutter *self, const tu_slab *slab)
{
    TU_SCOPE;
    tu_record *record = tu_record_copy(self->model);
    return record && tu_record_set(record, self->name,
                                   self->room > 0 ? read_overlapping(self, &slab->input)
                                                  : tu_read_around(self->input, &slab->input))
               ? tu_escape(record)
               : NULL;
}

static tu_tensor *compute_slab(cutter *self, const tu_section *output)
{
    tu_slab slab;
    tu_call call = self->call;
    call.slab = &slab;
    tu_record *record = place_slab(self, output, &slab) ? slab_record(self, &slab) : NULL;
    if (!record || !tu_node_call(self->pipeline, self->node, &call, record))
        return NULL;
    if (!self->first)
        self->first = tu_retain(record);
    return tu_settled(tu_record_need(record, self->name));
}

/* A later stage is running when it fails. */
static tu_tensor *make_slab(void *state, const tu_section *output)
{
    cutter *self = state;
    tu_tensor *result = compute_slab(self, output);
    if (!result && !self->pipeline->culprit)
        self->pipeline->culprit = self->node->stage;
    return result;
}

static bool has_large_operand(const tu_call *call, const tu_record *record)
{
    for (size_t i = 0; i < call->stage->given.count; i++) {
        const tu_option *option = call->stage->given.items[i].option;
        const tu_operand *operand = (const tu_operand *)((char *)call->state + option->offset);
        if (option->kind != TU_OPTION_OPERAND || !tu_operand_is_reference(operand))
            continue;
        const tu_tensor *field = tu_record_get(record, operand->text + 1);
        if (is_large(field) || tu_is_stored(field))
            return true;
    }
    return false;
}

/* NULL unless the stage works on one field, which is large. It reports other troubles itself. */
static tu_field *field_to_cut(const tu_call *call, const tu_record *record)
{
    tu_words names;
    if (!tu_call_fields(call, record, &names) || names.count != 1 ||
        has_large_operand(call, record))
        return NULL;
    tu_field *field = tu_record_field(record, names.items[0]);
    return is_large(field->tensor) ? field : NULL;
}

static bool prepare_input(cutter *self)
{
    bool is_in_order = true;
    bool overlaps = false;
    tu_tensor *input = tu_is_stored(self->input) ? self->input : tu_settled(self->input);
    if (!input || !survey(self, &is_in_order, &overlaps))
        return false;
    if (!tu_is_stored(input) || !is_in_order || !overlaps)
        self->room = 0;
    input = tu_retain(is_in_order ? tu_read_ahead(input) : tu_unresident(tu_seekable(input)));
    tu_release(self->input);
    self->input = input;
    return input;
}

/* The other fields are as the first slab left them. */
static bool take_results(const cutter *self, tu_tensor *large, tu_record *record)
{
    const tu_record *first = large ? tu_record_move(self->first) : NULL;
    if (!first || !tu_record_clear(record))
        return false;
    for (size_t i = 0; i < first->fields.count; i++) {
        const tu_field *field = &first->fields.items[i];
        if (!tu_record_add(record, field->name,
                           strcmp(field->name, self->name) == 0 ? large : field->tensor))
            return false;
        record->fields.items[i].is_result = field->is_result;
    }
    record->is_bare = first->is_bare;
    record->from = first->from;
    tu_record_set_metadata(record, first->metadata);
    return true;
}

bool tu_map_in_slabs(tu_pipeline *pipeline, const tu_node *node, const tu_call *call,
                     tu_record *record, bool *is_cut)
{
    TU_SCOPE;
    TU_ENCODING(tu_stage_encoding(node->stage));
    const tu_field *field = field_to_cut(call, record);
    tu_cuts cuts = {0};
    if (field && !node->stage->hooks.plan_slabs(call, record, field, &cuts))
        return false;
    *is_cut = field && tu_cuts_count(&cuts) > 1;
    if (!*is_cut)
        return true;
    cutter *self = tu_object_new(sizeof *self, destroy);
    if (!self || !(self->model = tu_retain(tu_record_copy(record))))
        return false;
    self->pipeline = pipeline;
    self->node = node;
    self->call = *call;
    self->call.may_defer = NULL;
    self->name = tu_record_field(self->model, field->name)->name;
    self->input = tu_retain(field->tensor);
    self->cuts = cuts;
    return tu_record_set(self->model, self->name, tu_tensor_without_data(self->input)) &&
           prepare_input(self) &&
           take_results(self, tu_stored_from_slabs(&cuts, make_slab, self), record) &&
           tu_check_sparse_results(record);
}
