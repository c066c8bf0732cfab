/* The classes of each part. They go by name, since records may list them differently. */

#include "core/element.h"
#include "dataset/audit/state.h"
#include "dataset/names.h"
#include "op/ranked.h"

bool tu_audit_read_classes(tu_audit *audit, const tu_record *record)
{
    const tu_tensor *names = tu_record_get(record, "classes");
    if (names && (names->dtype != TU_TEXT || names->shape.rank != 1))
        names = NULL;
    const uint64_t hash =
        names ? tu_hash_bytes(names->item_size, names->data, tu_tensor_size(names)) : 0;
    if (hash == audit->names_hash)
        return true;
    audit->names_hash = hash;
    audit->class_of.count = 0;
    for (int64_t i = 0; names && i < names->count; i++) {
        const char *name = tu_string_at(names, i);
        const int64_t class = name ? tu_classes_intern(audit->classes, name) : TU_NOTHING;
        if (class < 0 || !tu_array_push(&audit->class_of, class))
            return false;
    }
    return true;
}

static bool tally(tu_part_figures *part, int64_t class, tu_class_unit unit)
{
    while ((int64_t)part->classes.count <= class) {
        if (!tu_array_push(&part->classes, (tu_class_tally){0}))
            return false;
    }
    part->classes.items[class].count[unit]++;
    part->labelled[unit]++;
    return true;
}

static tu_part_role role_of(const tu_audit *audit, int64_t part)
{
    return tu_role_of_part(tu_name_in(audit->parts, part));
}

static bool count_class(tu_audit *audit, int64_t class, tu_class_unit unit)
{
    const int64_t sample = (int64_t)audit->samples.count - 1;
    const int64_t part = audit->samples.items[sample].part;
    const tu_part_role role = role_of(audit, part);
    return tally(&audit->figures.items[part], class, unit) && tally(&audit->total, class, unit) &&
           ((role != TU_VAL_PART && role != TU_TEST_PART) ||
            tu_array_push(&audit->held_out, (tu_class_use){class, sample}));
}

/* A label that has no name stands for itself. */
bool tu_audit_count_class(tu_audit *audit, const tu_tensor *labels, int64_t at, tu_class_unit unit,
                          int64_t *class)
{
    const double number = labels->dtype == TU_TEXT ? -1 : tu_real_at(labels, at);
    if (number >= 0 && number < (double)audit->class_of.count && number == (double)(size_t)number) {
        *class = audit->class_of.items[(size_t)number];
    } else {
        TU_SCOPE;
        const char *name = tu_string_at(labels, at);
        *class = name ? tu_classes_intern(audit->classes, name) : TU_NOTHING;
    }
    return *class >= 0 && count_class(audit, *class, unit);
}

/* Of a sample that may have several classes. */
static bool count_flags(tu_audit *audit, const tu_tensor *flags, tu_text *names)
{
    for (int64_t i = 0; i < flags->count; i++) {
        const int64_t class = audit->class_of.items[i];
        if (!(tu_real_at(flags, i) > .5))
            continue;
        tu_text_printf(names, "%s%s", names->length ? ", " : "", tu_name_in(audit->classes, class));
        if (!count_class(audit, class, TU_IN_SAMPLES))
            return false;
    }
    return true;
}

bool tu_audit_count_label(tu_audit *audit, const tu_record *record)
{
    const tu_tensor *label = tu_record_get(record, "label");
    if (!label)
        return true;
    tu_text *names = tu_text_new();
    int64_t class = 0;
    if (label->shape.rank == 0 && !tu_is_inexact(label->dtype)) {
        if (!names || !tu_audit_count_class(audit, label, 0, TU_IN_SAMPLES, &class))
            return false;
        tu_text_printf(names, "%s", tu_name_in(audit->classes, class));
    } else if (label->shape.rank == 1 && label->dtype != TU_TEXT &&
               label->count == (int64_t)audit->class_of.count) {
        if (!names || !count_flags(audit, label, names))
            return false;
    } else {
        return true;
    }
    tu_audit_sample *sample = &audit->samples.items[audit->samples.count - 1];
    const char *all = tu_text_string(names);
    sample->label = all ? tu_classes_intern(audit->labels, all) : TU_NOTHING;
    return sample->label >= 0;
}

/* A flag for each class. Without a part to train on, all count as seen. */
static const bool *find_unseen_classes(const tu_audit *audit)
{
    const size_t classes = audit->classes->list.count;
    bool *is_unseen = tu_alloc(classes + 1, sizeof *is_unseen);
    bool is_first = true;
    for (size_t i = 0; is_unseen && i < audit->figures.count; i++) {
        const tu_part_figures *part = &audit->figures.items[i];
        if (role_of(audit, (int64_t)i) != TU_TRAIN_PART || part->samples == 0)
            continue;
        for (size_t class = 0; class < classes; class ++)
            is_unseen[class] = (is_first || is_unseen[class]) &&
                               tu_class_count(part, class, TU_IN_BOXES) == 0 &&
                               tu_class_count(part, class, TU_IN_SAMPLES) == 0;
        is_first = false;
    }
    return is_unseen;
}

bool tu_audit_find_unseen(tu_audit *audit)
{
    const bool *is_unseen = find_unseen_classes(audit);
    tu_ranked *uses = tu_alloc(audit->held_out.count + 1, sizeof *uses);
    if (!is_unseen || !uses)
        return false;
    int64_t count = 0;
    for (size_t i = 0; i < audit->held_out.count; i++) {
        const tu_class_use use = audit->held_out.items[i];
        if (is_unseen[use.class])
            uses[count++] = (tu_ranked){(uint64_t)use.class, use.sample};
    }
    if (!tu_sort_ranked(uses, count))
        return false;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const size_t first_mention = audit->mentions.count;
        for (; end < count && uses[end].key == uses[first].key; end++) {
            if ((end == first || uses[end].row != uses[end - 1].row) &&
                !tu_audit_mention(audit, uses[end].row))
                return false;
        }
        tu_remark remark = TU_BARE_REMARK;
        remark.class = (int64_t)uses[first].key;
        if (!tu_audit_remark(audit, TU_UNSEEN_CLASS, first_mention, remark))
            return false;
    }
    return true;
}
