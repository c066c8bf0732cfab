#include "op/image/bundle.h"

/* A partner's field is named MARK, a character for its number, and its own name. The first
 * record's number marks it as bare. */
enum { MARK = '\001', FIRST_NUMBER = '0' };

static const char bare_mark[] = {MARK, FIRST_NUMBER, '\0'};

bool tu_bundle(tu_record *const *records, int64_t count)
{
    tu_record *bundle = records[0];
    if (count > 1 && bundle->is_bare &&
        !tu_record_add(bundle, bare_mark, tu_tensor_zeros(TU_BOOL, TU_SCALAR)))
        return false;
    for (int number = 1; number < count; number++) {
        for (size_t i = 0; i < records[number]->fields.count; i++) {
            const tu_field *field = &records[number]->fields.items[i];
            const char *name = tu_sprintf("%c%c%s", MARK, FIRST_NUMBER + number, field->name);
            if (!name || !tu_record_add(bundle, name, field->tensor))
                return false;
        }
    }
    return true;
}

bool tu_unbundle(tu_record **records, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        records[i] = tu_record_new();
        if (!records[i])
            return false;
    }
    tu_record *bundle = records[0];
    const bool was_bare = count > 1 && tu_record_get(bundle, bare_mark);
    for (size_t i = bundle->fields.count; count > 1 && i-- > 0;) {
        const tu_field field = bundle->fields.items[i];
        const int number = field.name[0] == MARK ? field.name[1] - FIRST_NUMBER : -1;
        if (number < 0 || number >= count)
            continue;
        if ((number > 0 && !tu_record_add(records[number], field.name + 2, field.tensor)) ||
            !tu_record_remove(bundle, field.name))
            return false;
    }
    bundle->is_bare |= was_bare;
    return true;
}
