#include <stdlib.h>
#include <string.h>

#include "core/carried.h"
#include "core/element.h"
#include "core/threads.h"
#include "dataset/audit/state.h"
#include "dataset/mended.h"
#include "dataset/names.h"
#include "op/batch.h"

/* What a prepared record gains: its samples' fingerprints, and the name of the pictures' field. */
#define FINGERPRINTS "(fingerprints)"
#define PICTURES "(pictures)"

static void destroy(void *object)
{
    tu_audit *audit = object;
    void *const objects[] = {audit->parts, audit->classes, audit->labels, audit->keys,
                             audit->originals};
    void *const arrays[] = {
        audit->class_of.items, audit->samples.items,       audit->thumbnails.items,
        audit->figures.items,  audit->total.classes.items, audit->sides[0].items,
        audit->sides[1].items, audit->held_out.items,      audit->mentions.items};
    for (size_t i = 0; i < audit->figures.count; i++)
        free(audit->figures.items[i].classes.items);
    for (size_t i = 0; i < TU_REMARK_KIND_COUNT; i++)
        free(audit->remarks[i].items);
    for (size_t i = 0; i < TU_COUNT(objects); i++)
        tu_release(objects[i]);
    for (size_t i = 0; i < TU_COUNT(arrays); i++)
        free(arrays[i]);
}

const char *tu_remark_name(tu_remark_kind kind)
{
    static const char *const names[TU_REMARK_KIND_COUNT] = {
        "background", "blank",   "tiny",      "ambiguous",      "unseen",   "empty", "reversed",
        "outside",    "doubled", "duplicate", "near-duplicate", "conflict", "leak"};
    return names[kind];
}

static bool choose_kinds(tu_audit *audit, const tu_words *names, bool are_findings)
{
    for (size_t i = 0; i < names->count; i++) {
        tu_remark_kind kind = 0;
        while (kind < TU_REMARK_KIND_COUNT && strcmp(tu_remark_name(kind), names->items[i]) != 0)
            kind++;
        if (kind < TU_REMARK_KIND_COUNT) {
            audit->is_finding[kind] = are_findings;
            continue;
        }
        tu_text *known = tu_text_new();
        for (kind = 0; known && kind < TU_REMARK_KIND_COUNT; kind++)
            tu_text_printf(known, "%s%s", kind > 0 ? ", " : "", tu_remark_name(kind));
        return known && tu_text_string(known) &&
               tu_fail_usage("there is no kind '%s'; there are %s", names->items[i], known->data);
    }
    return true;
}

tu_audit *tu_audit_new(const tu_audit_options *options)
{
    tu_audit *audit = tu_object_new(sizeof *audit, destroy);
    if (!audit)
        return NULL;
    audit->tolerance = options->tolerance;
    for (int kind = TU_EMPTY_BOX; kind < TU_REMARK_KIND_COUNT; kind++)
        audit->is_finding[kind] = true;
    audit->parts = tu_retain(tu_classes_new());
    audit->classes = tu_retain(tu_classes_new());
    audit->labels = tu_retain(tu_classes_new());
    audit->keys = tu_retain(tu_text_new());
    audit->originals = tu_retain(tu_dict_new());
    return audit->parts && audit->classes && audit->labels && audit->keys && audit->originals &&
                   choose_kinds(audit, &options->allowed, false) &&
                   choose_kinds(audit, &options->forbidden, true)
               ? audit
               : NULL;
}

bool tu_audit_mention(tu_audit *audit, int64_t sample)
{
    return tu_array_push(&audit->mentions, (tu_mention){sample, audit->samples.items[sample].part});
}

bool tu_audit_remark(tu_audit *audit, tu_remark_kind kind, size_t first_mention, tu_remark remark)
{
    remark.mentions = (tu_range){(int64_t)first_mention, (int64_t)audit->mentions.count};
    return tu_array_push(&audit->remarks[kind], remark);
}

bool tu_audit_remark_on_last(tu_audit *audit, tu_remark_kind kind, tu_remark remark)
{
    return tu_audit_mention(audit, (int64_t)audit->samples.count - 1) &&
           tu_audit_remark(audit, kind, audit->mentions.count - 1, remark);
}

/* The samples of one record. */
typedef struct {
    TU_ARRAY(const tu_record *) samples;
    const char *field;
    tu_fingerprint *prints;
} portion;

static int rank_of(const tu_record *record, const char *name)
{
    const tu_tensor *tensor = tu_record_get(record, name);
    return tensor ? tensor->shape.rank : -1;
}

/* The field whose rows are samples, or NULL if the record is one. */
static const char *batch_leader(const tu_record *record, const char *field)
{
    if (rank_of(record, "key") > 0)
        return "key";
    if (rank_of(record, "boxes") > 2)
        return "boxes";
    if (rank_of(record, "key") == 0)
        return NULL;
    const tu_tensor *label = tu_record_get(record, "label");
    const tu_tensor *picture = tu_record_get(record, field);
    const bool has_label_per_row = label && label->shape.rank == 1 && tu_is_integer(label->dtype) &&
                                   rank_of(record, field) > 1 &&
                                   label->count == picture->shape.dim[0];
    return has_label_per_row || rank_of(record, field) > 3 ? field : NULL;
}

static bool gather(portion *into, const tu_record *record)
{
    const char *leader = batch_leader(record, into->field);
    if (!leader)
        return tu_array_push(&into->samples, record);
    tu_batch_split split;
    if (!tu_batch_plan_split(record, &(tu_words){&leader, 1}, &split))
        return false;
    for (int64_t row = 0; row < split.rows; row++) {
        const tu_record *sample = tu_batch_row(&split, row);
        if (!sample || !gather(into, sample))
            return false;
    }
    return true;
}

static portion *portion_of(const tu_record *record, const char *field)
{
    portion *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->samples))
        return NULL;
    self->field = field ? field : tu_record_get(record, "image") ? "image" : "x";
    return gather(self, record) ? self : NULL;
}

static bool examine(void *context, int64_t index)
{
    const portion *self = context;
    const tu_record *sample = self->samples.items[index];
    return tu_audit_check_boxes(sample) &&
           tu_take_fingerprint(tu_record_get(sample, self->field),
                               strcmp(self->field, "image") == 0, &self->prints[index]);
}

bool tu_audit_prepare(tu_record *record, const char *field)
{
    portion *self = portion_of(record, field);
    if (!self)
        return false;
    const int64_t count = (int64_t)self->samples.count;
    tu_tensor *prints = tu_tensor_new(TU_U64, TU_SHAPE(count, sizeof(tu_fingerprint) / 8));
    if (!prints)
        return false;
    self->prints = prints->data;
    return tu_parallel_for(count, examine, self) && tu_record_add(record, FINGERPRINTS, prints) &&
           tu_record_add(record, PICTURES, tu_tensor_string(self->field));
}

/* NULL if the record has no such scalar. */
static const char *text_of(const tu_record *record, const char *name)
{
    return rank_of(record, name) == 0 ? tu_string_at(tu_record_get(record, name), 0) : NULL;
}

static int64_t find_part(tu_audit *audit, const char *name)
{
    const int64_t part = tu_classes_intern(audit->parts, name ? name : "");
    return part < (int64_t)audit->figures.count ||
                   tu_array_push(&audit->figures, (tu_part_figures){0})
               ? part
               : TU_NOTHING;
}

/* Without its picture, a sample is still the same as another that names the same file. */
static bool find_original(tu_audit *audit, const tu_fingerprint *print, const char *path,
                          tu_audit_sample *sample)
{
    if (print->content == TU_NO_VALUES && !(path && *path))
        return true;
    const uint64_t hash = print->content == TU_NO_VALUES ? tu_hash_string(0, path) : print->hash;
    const int64_t *original = tu_dict_find(audit->originals, &hash, sizeof hash);
    if (original) {
        sample->original = *original;
        sample->thumbnail = audit->samples.items[*original].thumbnail;
        return true;
    }
    if (print->content == TU_DETAILED_PICTURE && audit->tolerance > 0) {
        sample->thumbnail = (int64_t)audit->thumbnails.count;
        if (!tu_array_push(&audit->thumbnails, print->thumbnail))
            return false;
    }
    return tu_dict_put(audit->originals, &hash, sizeof hash, sample->original);
}

/* One without a part, which another part lists too, is train's. */
static const char *part_of(const tu_record *record)
{
    const char *split = text_of(record, TU_SPLIT);
    return split || !tu_mended_part(record) ? split : "train";
}

/* A picture that two parts list comes only once. */
static bool note_other_part(tu_audit *audit, const tu_record *record)
{
    const char *other = tu_mended_part(record);
    if (!other)
        return true;
    const int64_t sample = (int64_t)audit->samples.count - 1;
    const int64_t part = find_part(audit, other);
    const int64_t own = audit->samples.items[sample].part;
    const bool own_leads = tu_role_of_part(part_of(record)) < tu_role_of_part(other);
    tu_remark remark = TU_BARE_REMARK;
    remark.is_exact = true;
    return part >= 0 &&
           tu_array_push(&audit->mentions, (tu_mention){sample, own_leads ? own : part}) &&
           tu_array_push(&audit->mentions, (tu_mention){sample, own_leads ? part : own}) &&
           tu_audit_remark(audit, TU_LEAK, audit->mentions.count - 2, remark);
}

static bool add_sample(tu_audit *audit, const tu_record *record, const tu_fingerprint *print,
                       const char *file)
{
    TU_SCOPE;
    tu_audit_sample sample = {audit->keys->length, find_part(audit, part_of(record)), TU_NOTHING,
                              (int64_t)audit->samples.count, TU_NOTHING};
    const char *key = text_of(record, "key");
    if (key || file)
        tu_text_printf(audit->keys, "%s", key ? key : file);
    else
        tu_text_printf(audit->keys, "sample %zu", audit->samples.count);
    tu_text_add(audit->keys, "", 1);
    if (!tu_text_string(audit->keys) || sample.part < 0 ||
        !find_original(audit, print, text_of(record, "path"), &sample) ||
        !tu_array_push(&audit->samples, sample))
        return false;
    audit->figures.items[sample.part].samples++;
    audit->total.samples++;
    audit->pictures += print->content >= TU_BLANK_PICTURE;
    return (print->content != TU_BLANK_PICTURE ||
            tu_audit_remark_on_last(audit, TU_BLANK, TU_BARE_REMARK)) &&
           note_other_part(audit, record) && tu_audit_read_classes(audit, record) &&
           tu_audit_count_label(audit, record) && tu_audit_add_boxes(audit, record);
}

bool tu_audit_add(tu_audit *audit, tu_record *record, const char *file)
{
    const char *field = text_of(record, PICTURES);
    const tu_fingerprint *prints = tu_record_get(record, FINGERPRINTS)->data;
    const portion *self = tu_record_remove(record, FINGERPRINTS) ? portion_of(record, field) : NULL;
    if (!self)
        return false;
    const bool is_whole_file = self->samples.count == 1 && record->from.number == 0;
    for (size_t i = 0; i < self->samples.count; i++) {
        if (!add_sample(audit, self->samples.items[i], &prints[i], is_whole_file ? file : NULL))
            return false;
    }
    return true;
}

static int compare_sides(const void *a, const void *b)
{
    const float first = *(const float *)a;
    const float second = *(const float *)b;
    return (first > second) - (first < second);
}

bool tu_audit_finish(tu_audit *audit)
{
    for (int axis = 0; axis < 2 && audit->sides[axis].count > 0; axis++)
        qsort(audit->sides[axis].items, audit->sides[axis].count, sizeof(float), compare_sides);
    return tu_audit_find_unseen(audit) && tu_audit_find_copies(audit);
}

double tu_audit_side(const tu_audit *audit, int axis, int which)
{
    const float *sides = audit->sides[axis].items;
    const size_t halves = (audit->sides[axis].count - 1) * (size_t)which;
    return ((double)sides[halves / 2] + sides[(halves + 1) / 2]) / 2;
}

int64_t tu_audit_findings(const tu_audit *audit)
{
    int64_t count = 0;
    for (int kind = 0; kind < TU_REMARK_KIND_COUNT; kind++)
        count += audit->is_finding[kind] ? (int64_t)audit->remarks[kind].count : 0;
    return count;
}
