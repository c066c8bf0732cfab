/* The fields of core/space.h as a stage leaves them: what it has set, and what must be written. */
#ifndef TU_CALL_SPACE_EDITS_H
#define TU_CALL_SPACE_EDITS_H

#include "core/space.h"

typedef struct {
    tu_space space;                     /* As the record came. */
    tu_record *fields;                  /* Its fields of those names, likewise. */
    bool is_told[TU_SPACE_FIELD_COUNT]; /* The stage says that its user has set this one. */
} tu_space_edits;

/* Whether the stage has set or removed that field; or any of them. */
bool tu_has_space_edit(const tu_space_edits *self, const tu_record *record, const char *name);
bool tu_has_space_edits(const tu_space_edits *self, const tu_record *record);

/* Changes the space that the field would have had by what the stage has set. */
bool tu_take_space_edits(const tu_space_edits *self, const tu_record *record,
                         const tu_field *described, tu_space *space);

/* Makes the record tell this space. Fields that never described anything are left alone. */
bool tu_write_space(const tu_space_edits *self, const tu_space *space, tu_record *record);

#endif
