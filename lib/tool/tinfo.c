#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "dataset/audit/audit.h"
#include "format/text/space_summary.h"
#include "op/census.h"
#include "op/sparse/sparse.h"
#include "run/pipeline.h"
#include "tool/registry.h"

enum { STATUS_FINDINGS = 1 };

typedef struct {
    bool values;
    bool json;
    bool total;
    bool channels;
    bool audits;
    tu_audit_options audit_options;
    tu_census *census;
    tu_audit *audit;
} tinfo;

#define AT(member) offsetof(tinfo, member)

static const tu_option options[] = {
    {"values", TU_OPTION_FLAG, AT(values), NULL, "Print every value too."},
    {"json", TU_OPTION_FLAG, AT(json), NULL,
     "Print a line of JSON for each record, the total or the audit."},
    {"total", TU_OPTION_FLAG, AT(total), NULL,
     "Describe the stream as a whole, with figures for each channel and counts for each class."},
    {"channels", TU_OPTION_FLAG, AT(channels), NULL,
     "With --total, take every last axis as channels, however long it is."},
    {"audit", TU_OPTION_FLAG, AT(audits), NULL,
     "Check a dataset's classes, boxes, pictures and parts, and exit with 1 on a finding."},
    {"allow", TU_OPTION_NAMES, AT(audit_options.allowed), "KIND,...",
     "With --audit, make these findings mere notes."},
    {"forbid", TU_OPTION_NAMES, AT(audit_options.forbidden), "KIND,...",
     "With --audit, make these notes findings."},
    {"tolerance", TU_OPTION_REAL, AT(audit_options.tolerance), "T",
     "With --audit, how much near-duplicates may differ, from 0 (not at all) to 4.", "1"},
    {0},
};

static const tu_example examples[] = {
    {"Describe a picture", "tinfo photos/cat.png"},
    {"Look at a kernel's numbers", "tinfo --values kernels/sobel-x.csv"},
    {"Find the mean and deviation of each colour, for tcast --mean and --std",
     "tcast f32 --rescale photos/cat.png photos/rocket.jpg |\n    tinfo --total"},
    {"Give a script the figures", "tinfo --json photos/camera.png"},
    {"Check a dataset before training on it", "tread detection | tinfo --audit"},
    {0},
};

static bool choose_fields(const tu_call *call, const tu_record *record, tu_words *names)
{
    const tu_words *chosen = &call->stage->common.fields;
    if (chosen->count > 0)
        return tu_select_with_sparse(record, chosen, names);
    *names = (tu_words){tu_alloc(record->fields.count, sizeof(char *)), record->fields.count};
    for (size_t i = 0; names->items && i < names->count; i++)
        names->items[i] = record->fields.items[i].name;
    return names->items;
}

static bool print(const tu_call *call, const tu_text *text)
{
    tu_output *output = tu_stage_output(call);
    const bool is_watched =
        tu_stage_sink_options(call)->unbuffered || tu_output_is_terminal(output);
    return tu_output_text(output, text) && (!is_watched || tu_output_flush(output));
}

static void add_heading(tu_text *text, const tu_call *call, const tu_record *record)
{
    const tinfo *self = call->state;
    const char *file = tu_stage_is_first(call) ? record->from.file : NULL;
    tu_text_printf(text, "%s", self->json ? "{" : "");
    if (file) {
        tu_text_printf(text, "%s", self->json ? "\"file\": " : "");
        tu_summary_name(text, file, self->json);
        tu_text_add(text, ", ", 2);
    }
    tu_text_printf(text, self->json ? "\"record\": %" PRId64 ", " : "record %" PRId64 ":\n",
                   file ? record->from.number : call->position);
    const char *key = tu_record_key(record);
    if (self->json && key) {
        tu_text_printf(text, "\"key\": ");
        tu_summary_name(text, key, true);
        tu_text_add(text, ", ", 2);
    }
    tu_text_printf(text, "%s", self->json ? "\"fields\": {" : "");
}

static bool add_field(tu_text *text, const tu_call *call, const tu_field *field, int width)
{
    const tinfo *self = call->state;
    const bool is_shown = self->values || field->tensor->shape.rank == 0;
    const tu_tensor *tensor = is_shown ? tu_settled(field->tensor) : field->tensor;
    if (!tensor)
        return false;
    tu_summary summary = {field->name, tensor->dtype, tensor->shape,
                          .scalar = tensor->shape.rank == 0 ? tensor : NULL};
    if (tensor->dtype != TU_TEXT && !tu_statistics_add(&summary.statistics, 1, tensor))
        return false;
    tu_summary_add(text, &summary, width, self->json);
    if (self->values && (self->json || !summary.scalar) &&
        !tu_summary_values(text, tensor, self->json, tu_stage_output(call)))
        return false;
    tu_text_add(text, self->json ? "}" : "\n", 1);
    return true;
}

static bool add_sparse(tu_text *text, const tu_sparse *x, int width, bool is_json)
{
    if (!x)
        return false;
    tu_summary summary = {x->name, x->values->dtype, x->shape};
    if (summary.dtype != TU_TEXT && !tu_statistics_add(&summary.statistics, 1, x->values))
        return false;
    tu_summary_add(text, &summary, width, is_json);
    tu_text_printf(text,
                   is_json ? ", \"sparse\": %" PRId64 "}" : "  sparse, of %" PRId64 " stored\n",
                   x->values->count);
    return true;
}

/* The sparse tensor that is shown in place of this field, if all its parts were chosen. */
static const char *shown_whole(const tu_record *record, const tu_words *names, const char *field)
{
    const char *owner = tu_sparse_owner(record, field);
    for (tu_sparse_part part = 0; owner && part < TU_SPARSE_PARTS; part++) {
        const char *name = tu_sparse_part_name(owner, part);
        if (!name || !tu_words_have(names, name) || tu_record_get(record, owner))
            return NULL;
    }
    return owner;
}

static bool describe(const tu_call *call, tu_record *record)
{
    const tinfo *self = call->state;
    tu_words names;
    if (!choose_fields(call, record, &names))
        return false;
    tu_text *text = tu_text_new();
    if (!text)
        return false;
    add_heading(text, call, record);
    const int width = tu_summary_width(record);
    for (size_t i = 0, shown = 0; i < names.count; i++) {
        const char *sparse = self->values ? NULL : shown_whole(record, &names, names.items[i]);
        if (sparse && !tu_is_sparse_lead(names.items[i]))
            continue;
        tu_text_printf(text, "%s", !self->json ? "  " : shown++ > 0 ? ", " : "");
        const tu_field *field = tu_record_field(record, names.items[i]);
        if (!self->json && !self->values && tu_summary_add_space(text, record, field, width))
            tu_text_add(text, "\n", 1);
        else if (sparse ? !add_sparse(text, tu_record_sparse(record, sparse), width, self->json)
                        : !add_field(text, call, field, width))
            return false;
    }
    if (self->json) {
        tu_text_add(text, "}", 1);
        tu_summary_add_axes(text, record);
        tu_text_add(text, "}\n", 2);
    }
    return print(call, text);
}

/* The census looks at single values of these. */
static bool settle_labels(tu_record *record)
{
    for (size_t i = 0; i < record->fields.count; i++) {
        tu_field *field = &record->fields.items[i];
        const bool is_read =
            tu_record_get(record, "boxes")
                ? tu_choice_index("x|image|mask|masks", field->name) < 0
                : strcmp(field->name, "label") == 0 && field->tensor->shape.rank <= 1;
        if (is_read && !tu_settle_held(&field->tensor))
            return false;
    }
    return true;
}

static bool count(const tu_call *call, tu_record *record)
{
    const tinfo *self = call->state;
    tu_words names;
    if (!choose_fields(call, record, &names) || !settle_labels(record) ||
        !tu_census_add_classes(self->census, record))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        if (!tu_census_add_field(self->census, tu_record_field(record, names.items[i])))
            return false;
    }
    self->census->records++;
    return true;
}

/* For people they are spelled as tcast's --mean and --std take them. */
static void add_channels(tu_text *text, const tu_census_field *field, bool is_mean, bool is_json)
{
    const char *label = is_mean ? "mean" : "std";
    tu_text_printf(text, is_json ? ", \"channel_%s\": [" : "\n    channel %-4s ", label);
    for (int64_t i = 0; i < field->channel_count; i++) {
        const tu_statistics *channel = &field->channels[i];
        const double mean = channel->count > 0 ? (double)channel->mean : NAN;
        tu_text_printf(text, "%s", i == 0 ? "" : is_json ? ", " : ",");
        tu_summary_figure(text, is_mean ? mean : tu_statistics_deviation(channel), is_json);
    }
    tu_text_printf(text, "%s", is_json ? "]" : "");
}

/* A name that comes with several types has an entry for each, and JSON's must differ. */
static const char *entry_name(tu_dict *taken, const tu_summary *summary)
{
    const char *name = summary->name;
    if (tu_dict_find(taken, name, strlen(name)))
        return tu_sprintf("%s:%s", name, tu_dtype_name(summary->dtype));
    return tu_dict_put(taken, name, strlen(name), 0) ? name : NULL;
}

static bool add_totals(tu_text *text, const tu_census *census, bool is_json)
{
    tu_dict *taken = tu_dict_new();
    if (!taken)
        return false;
    int64_t width = 0;
    for (size_t i = 0; i < census->fields.count; i++)
        width = tu_max(width, (int64_t)strlen(census->fields.items[i].summary.name));
    for (size_t i = 0; i < census->fields.count; i++) {
        const tu_census_field *field = &census->fields.items[i];
        tu_summary summary = field->summary;
        if (is_json && !(summary.name = entry_name(taken, &summary)))
            return false;
        tu_text_printf(text, "%s", !is_json ? "  " : i > 0 ? ", " : "");
        tu_summary_add(text, &summary, (int)width, is_json);
        if (is_json || field->records < census->records)
            tu_text_printf(text, is_json ? ", \"records\": %" PRId64 : "  records %" PRId64,
                           field->records);
        if (field->channel_count > 0) {
            add_channels(text, field, true, is_json);
            add_channels(text, field, false, is_json);
        }
        tu_text_add(text, is_json ? "}" : "\n", 1);
    }
    return true;
}

static void add_classes(tu_text *text, const tu_census *census, bool are_of_boxes, bool is_json)
{
    tu_text_printf(text, is_json ? ", \"%s_per_class\": {" : "%s per class:\n",
                   are_of_boxes ? "boxes" : "samples");
    for (size_t i = 0; i < census->classes.count; i++) {
        const tu_census_class *class = &census->classes.items[i];
        const int64_t members = are_of_boxes ? class->boxes : class->samples;
        if (is_json) {
            tu_text_printf(text, "%s", i > 0 ? ", " : "");
            tu_summary_name(text, class->name, true);
            tu_text_printf(text, ": %" PRId64, members);
        } else {
            tu_text_printf(text, "%9" PRId64 "  ", members);
            tu_summary_name(text, class->name, false);
            tu_text_add(text, "\n", 1);
        }
    }
    tu_text_printf(text, "%s", is_json ? "}" : "");
}

static bool print_total(const tu_call *call)
{
    const tinfo *self = call->state;
    tu_census *census = self->census;
    tu_text *text = tu_text_new();
    if (!text)
        return false;
    tu_census_finish(census);
    tu_text_printf(
        text, self->json ? "{\"records\": %" PRId64 ", \"fields\": {" : "records %" PRId64 "\n",
        census->records);
    if (!add_totals(text, census, self->json))
        return false;
    tu_text_printf(text, "%s", self->json ? "}" : "");
    if (census->has_boxes)
        tu_text_printf(text, self->json ? ", \"boxes\": %" PRId64 : "boxes %" PRId64 "\n",
                       census->boxes);
    if (census->labelled_boxes > 0)
        add_classes(text, census, true, self->json);
    if (census->labelled_samples > 0)
        add_classes(text, census, false, self->json);
    tu_text_printf(text, "%s", self->json ? "}\n" : "");
    return print(call, text);
}

/* NULL unless -f names one. */
static bool choose_picture(const tu_call *call, const tu_record *record, const char **field)
{
    const tu_words *chosen = &call->stage->common.fields;
    tu_words names = {0};
    if (chosen->count > 0 && !tu_record_select(record, chosen, &names))
        return false;
    *field = names.count > 0 ? names.items[0] : NULL;
    return names.count <= 1 || tu_fail_usage("--audit takes its pictures from one field");
}

static bool prepare_audit(const tu_call *call, tu_record *record)
{
    const char *field = NULL;
    return choose_picture(call, record, &field) && tu_audit_prepare(record, field);
}

static bool add_to_audit(const tu_call *call, tu_record *record)
{
    const tinfo *self = call->state;
    return tu_audit_add(self->audit, record, tu_stage_is_first(call) ? record->from.file : NULL);
}

static bool print_audit(const tu_call *call)
{
    const tinfo *self = call->state;
    tu_text *text = tu_text_new();
    if (!text || !tu_audit_finish(self->audit))
        return false;
    call->stage->status = tu_audit_findings(self->audit) > 0 ? STATUS_FINDINGS : 0;
    if (self->json)
        tu_audit_report_json(self->audit, text);
    else if (!tu_audit_report(self->audit, tu_output_is_terminal(tu_stage_output(call)), text))
        return false;
    return print(call, text);
}

/* Its JSON may be another tool's input. */
static void abandon(const tu_call *call)
{
    const tinfo *self = call->state;
    if (self->json)
        tu_output_abandon(tu_stage_output(call), TU_TEXT_MARK);
}

static bool setup_audit(tu_stage *stage)
{
    tinfo *self = stage->state;
    const tu_audit_options *chosen = &self->audit_options;
    if (self->values || self->total || self->channels)
        return tu_fail_usage("--audit excludes --values, --total and --channels");
    if (chosen->tolerance < 0 || chosen->tolerance > 4)
        return tu_fail_usage("--tolerance must be from 0 to 4");
    for (size_t i = 0; i < chosen->allowed.count; i++) {
        if (tu_words_have(&chosen->forbidden, chosen->allowed.items[i]))
            return tu_fail_usage("%s is both allowed and forbidden", chosen->allowed.items[i]);
    }
    stage->hooks.map = prepare_audit;
    stage->hooks.push = add_to_audit;
    stage->hooks.finish = print_audit;
    stage->hooks.takes_stored = false;
    self->audit = tu_audit_new(chosen);
    return self->audit;
}

static bool setup(tu_stage *stage)
{
    tinfo *self = stage->state;
    if (self->audits)
        return setup_audit(stage);
    if (tu_stage_has(stage, "allow") || tu_stage_has(stage, "forbid") ||
        tu_stage_has(stage, "tolerance"))
        return tu_fail_usage("--allow, --forbid and --tolerance need --audit");
    if (!self->total)
        return !self->channels || tu_fail_usage("--channels needs --total");
    if (self->values)
        return tu_fail_usage("--values and --total exclude each other");
    stage->hooks.push = count;
    stage->hooks.finish = print_total;
    self->census = tu_census_new(self->channels);
    return self->census;
}

const tu_tool tu_tinfo_tool = {
    .name = "tinfo",
    .summary = "describe records",
    .options = options,
    .examples = examples,
    .state_size = sizeof(tinfo),
    .setup = setup,
    .hooks = {.push = describe, .abandon = abandon, .output = TU_PRINTS_TEXT, .takes_stored = true},
};
