#include "format/member.h"

#include <string.h>

enum { LONGEST_LIST = 400, LONGEST_NAME = 100 };

bool tu_leads_to_member(const char *name, const char *member)
{
    const size_t length = strlen(name);
    return !member ||
           (strncmp(member, name, length) == 0 && (!member[length] || member[length] == '/'));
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

bool tu_keep_member(tu_record *record, const char *member, const tu_text *passed)
{
    if (!member)
        return true;
    if (record->is_bare)
        return tu_fail("the file has one tensor, and no members");
    tu_tensor *tensor = tu_record_get(record, member);
    if (!tensor)
        return refuse(record, member, passed);
    if (!tu_record_make_bare(record, tensor))
        return false;
    record->fields.items[0].is_result = false;
    return true;
}
