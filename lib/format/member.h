/* For the formats: reading the member NAME of FILE:NAME. */
#ifndef TU_FORMAT_MEMBER_H
#define TU_FORMAT_MEMBER_H

#include "core/record.h"

/* Whether this is the member, holds it, as `rec` holds `rec/a`, or lies in it. Without a member
 * (NULL), all are wanted. */
bool tu_leads_to_member(const char *name, const char *member);

/* Notes a name that was passed over, for tu_keep_member to list. */
void tu_pass_member(tu_text *passed, const char *name);

/* Leaves the record that member alone: bare, unless it is sparse. If it lacks it, the error lists
 * its fields and the names that were passed over, which may be NULL. Without a member, it does
 * nothing. */
bool tu_keep_member(tu_record *record, const char *member, const tu_text *passed);

#endif
