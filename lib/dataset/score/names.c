/* Matching the detections' classes with the truth's. */
#include <inttypes.h>
#include <string.h>

#include "core/element.h"
#include "core/log.h"
#include "dataset/score/state.h"
#include "op/cast.h"

enum { MOST_CLASSES = 100000 };

bool tu_scoring_name_classes(tu_scoring *scoring, tu_tensor *names, tu_tensor *ids)
{
    if (!names)
        return false;
    if (names->count > MOST_CLASSES)
        return tu_fail("there are more than %d classes", MOST_CLASSES);
    for (int64_t i = names->count - 1; i >= 0; i--) {
        const tu_bytes name = tu_text_at(names, i);
        if (!tu_dict_put(scoring->class_names, name.data, name.size, i))
            return false;
    }
    scoring->classes = tu_retain(tu_tensor_copy(names));
    scoring->class_ids = tu_retain(tu_tensor_copy(tu_convert_exactly(ids, TU_I64)));
    scoring->class_count = tu_max(scoring->class_count, names->count);
    return scoring->classes && (!ids || scoring->class_ids);
}

tu_tensor *tu_class_names_in(const tu_record *record)
{
    tu_tensor *names = tu_record_get(record, "classes");
    return names && names->dtype == TU_TEXT && names->shape.rank == 1 ? names : NULL;
}

bool tu_scoring_translate(tu_scoring *scoring, const tu_tensor *names, int64_t *label)
{
    const tu_tensor *own = scoring->classes;
    const int64_t limit = names ? names->count : own ? own->count : MOST_CLASSES;
    if (*label < 0 || *label >= limit)
        return tu_fail("the label %" PRId64 " is not from 0 to %" PRId64
                       "; labels are indices into classes, not the dataset's ids",
                       *label, limit - 1);
    if (!names || !own)
        return *label < MOST_CLASSES || tu_fail("there are more than %d classes", MOST_CLASSES);
    const tu_bytes name = tu_text_at(names, *label);
    const tu_bytes same = *label < own->count ? tu_text_at(own, *label) : (tu_bytes){0};
    if (!same.data || same.size != name.size || memcmp(same.data, name.data, name.size) != 0) {
        const int64_t *place = tu_dict_find(scoring->class_names, name.data, name.size);
        const char *text = place ? NULL : tu_string_at(names, *label);
        if (!place && (!text || tu_classes_intern(scoring->strangers, text) < 0))
            return false;
        *label = place ? *place : -1;
    }
    return true;
}

bool tu_scoring_note_known(tu_scoring *scoring, const tu_record *record)
{
    if (tu_has_same_classes(record, scoring->last_classes))
        return true;
    TU_SCOPE;
    const tu_tensor *names = tu_record_get(record, "classes");
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = tu_string_at(names, i);
        if (!name || tu_classes_intern(scoring->known, name) < 0)
            return false;
    }
    tu_release(scoring->last_classes);
    scoring->last_classes = tu_retain(tu_classes_in(record));
    return scoring->last_classes;
}

bool tu_scoring_check_strangers(const tu_scoring *scoring)
{
    if (scoring->stranger_count == 0)
        return true;
    const char *stranger = scoring->strangers->list.items[0].name;
    for (size_t i = 0; i < scoring->truth.count; i++) {
        TU_SCOPE;
        const char *name = tu_string_at(scoring->classes, scoring->truth.items[i].label);
        if (!name)
            return false;
        if (tu_classes_find(scoring->known, name) < 0)
            return tu_fail("the truth has no class '%s', and the detections none named '%s'; give "
                           "both the same names, or choose the detections by tbox filter --labels",
                           stranger, name);
    }
    tu_warn("left out %" PRId64 " detections of classes that the truth does not name, such as '%s'",
            scoring->stranger_count, stranger);
    return true;
}
