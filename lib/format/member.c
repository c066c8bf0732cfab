#include "format/member.h"

#include <string.h>

#include "core/sparse_fields.h"

enum { LONGEST_LIST = 400, LONGEST_NAME = 100 };

static bool holds(const char *outer, const char *inner)
{
    const size_t length = strlen(outer);
    return strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/');
}

bool tu_leads_to_member(const char *name, const char *member)
{
    return !member || holds(name, member) || holds(member, name);
}

void tu_pass_member(tu_text *passed, const char *name)
{
    if (passed->length <= LONGEST_LIST)
        tu_text_printf(passed, "%s%.*s", passed->length ? ", " : "", LONGEST_NAME, name);
}

static bool refuse(const tu_record *record, const char *member, const tu_text *passed)
{
    tu_text *names = tu_text_new();
    if (!names)
        return false;
    for (size_t i = 0; i < record->fields.count; i++)
        tu_pass_member(names, record->fields.items[i].name);
    if (passed && passed->length > 0 && names->length <= LONGEST_LIST)
        tu_text_printf(names, "%s%s", names->length ? ", " : "", passed->data);
    const char *list = names->length ? tu_text_string(names) : "none";
    return list && tu_fail("no member '%.*s'; the file has %s%s", LONGEST_NAME, member, list,
                           names->length > LONGEST_LIST ? ", ...; tinfo lists all" : "");
}

static bool keep_sparse(tu_record *record, const char *name)
{
    const tu_record *old = tu_record_move(record);
    for (tu_sparse_part part = 0; old && part < TU_SPARSE_PARTS; part++) {
        const char *field = tu_sparse_part_name(name, part);
        if (!field || !tu_record_add(record, field, tu_record_get(old, field)))
            return false;
    }
    return old;
}

bool tu_keep_member(tu_record *record, const char *member, const tu_text *passed)
{
    if (!member)
        return true;
    if (record->is_bare)
        return tu_fail("the file has one tensor, and no members");
    tu_tensor *tensor = tu_record_get(record, member);
    if (!tensor)
        return tu_has_sparse(record, member) ? keep_sparse(record, member)
                                             : refuse(record, member, passed);
    if (!tu_record_make_bare(record, tensor))
        return false;
    record->fields.items[0].is_result = false;
    return true;
}
