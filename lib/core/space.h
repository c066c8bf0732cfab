/* What a tensor's axes mean. The fields `layout`, `spacing`, `unit` and `affine` tell that of a
 * record's main field; call/axis_fields.h keeps them right. */
#ifndef TU_CORE_SPACE_H
#define TU_CORE_SPACE_H

#include "core/record.h"

#define TU_SPACE_FIELDS "layout|spacing|unit|affine"
#define TU_LAYOUT_LETTERS "ntcdhw"

enum { TU_LONGEST_UNIT = 31 };

typedef struct {
    int rank;
    char layout[TU_MAX_RANK + 1];   /* A letter for each axis, or "". Only n may come twice. */
    double spacing[TU_MAX_RANK];    /* NaN where there is none. Time is in seconds. */
    char unit[TU_LONGEST_UNIT + 1]; /* Of d, h and w, or "". */

    /* From positions to the world, as nibabel has it: its first columns are for the spatial axes,
     * the last of them first. */
    bool has_affine;
    double affine[4][4];
} tu_space;

/* One that tells nothing. */
tu_space tu_space_unknown(int rank);

bool tu_space_has_spacing(const tu_space *space);

static inline bool tu_is_spatial_letter(char letter)
{
    return letter == 'd' || letter == 'h' || letter == 'w';
}

/* The axis with this letter; -1 if there is none. */
int tu_space_axis(const tu_space *space, char letter);

bool tu_is_layout(const char *layout);

/* What the record tells of this tensor, which is its main field or has that one's shape. Fields of
 * those names that do not fit it are passed over, as a table's column `unit` is. */
tu_space tu_record_space(const tu_record *record, const tu_tensor *tensor);

/* Sets each field that the space tells, and removes the others. */
bool tu_record_set_space(tu_record *record, const tu_space *space);

/* A file's record: the tensor as x with those fields; bare if the space tells nothing. */
tu_record *tu_record_in_space(tu_tensor *tensor, const tu_space *space);

/* Our spelling of a unit of length that a file names, such as um for "micron"; NULL if unknown. */
const char *tu_unit_spelling(const char *name);

/* How many metres it has; NaN if it is unknown. */
double tu_unit_metres(const char *name);

/* Its name in full, as "micrometer"; NULL if it is unknown. */
const char *tu_unit_full_name(const char *name);

#endif
