/* Each array of a group may tell its own axes, but a record has one space. */
#ifndef TU_FORMAT_VOLUME_GROUP_SPACE_H
#define TU_FORMAT_VOLUME_GROUP_SPACE_H

#include "core/space.h"

/* Reads what the field's array tells into a space that is unknown so far. It may leave out what is
 * too vague to speak for a group without a main field, unless `wants_all`. */
typedef bool tu_space_reader(const void *group, const tu_field *field, bool wants_all,
                             tu_space *space);

/* Gives the record the space of its main field; or for lack of one, of the first that tells any and
 * that a layout can be meant for. Fields of that shape are taken to share it, so it gets none if
 * one of them tells otherwise. Nor does one whose arrays have the names of a space's fields. */
bool tu_describe_group(tu_record *record, tu_space_reader *read, const void *group);

#endif
