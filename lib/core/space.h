/* What a tensor's axes mean. The fields `layout`, `spacing`, `unit` and `affine` tell that of a
 * record's main field; call/axis_fields.h keeps them right. */
#ifndef TU_CORE_SPACE_H
#define TU_CORE_SPACE_H

#include "core/arrangement.h"
#include "core/record.h"

#define TU_SPACE_FIELDS "layout|spacing|unit|affine"
#define TU_LAYOUT_LETTERS "ntcdhw"

enum { TU_LONGEST_UNIT = 31, TU_SPACE_FIELD_COUNT = 4 };

/* The same names, in that order. */
extern const char *const tu_space_fields[TU_SPACE_FIELD_COUNT];

typedef struct {
    int rank;
    char layout[TU_MAX_RANK + 1];   /* A letter for each axis, or "". Only n may come twice. */
    double spacing[TU_MAX_RANK];    /* NaN where there is none. Time is in seconds. */
    char unit[TU_LONGEST_UNIT + 1]; /* Of d, h and w, or "". */

    /* From positions to the world, as nibabel has it: its first columns are for the spatial axes,
     * the last of them first. Any others are those of axes that are gone. */
    bool has_affine;
    double affine[4][4];
} tu_space;

/* One that tells nothing. */
tu_space tu_space_unknown(int rank);

bool tu_space_has_spacing(const tu_space *space);

static inline bool tu_space_is_known(const tu_space *space)
{
    return *space->layout || tu_space_has_spacing(space);
}

static inline bool tu_is_spatial_letter(char letter)
{
    return letter == 'd' || letter == 'h' || letter == 'w';
}

/* The axis with this letter; -1 if there is none. */
int tu_space_axis(const tu_space *space, char letter);

bool tu_is_layout(const char *layout);

/* The field that a record's layout and spacing are meant for: the main one, or for lack of that
 * the first with an axis for each letter. NULL, and no error, if there is none. */
const tu_field *tu_described_field(const tu_record *record);

/* What the record tells of this tensor, which is its main field or has that one's shape. Fields of
 * those names that do not fit it are passed over, as a table's column `unit` is. */
tu_space tu_record_space(const tu_record *record, const tu_tensor *tensor);

/* The same for the described field; unknown, of rank 0, if there is none. */
tu_space tu_main_space(const tu_record *record);

/* Whether it has what a field of this name holds. So a record's field describes its axes if this is
 * true of its tu_main_space. */
bool tu_space_has(const tu_space *space, const char *field);

/* Whether the record's field of this name does. */
bool tu_is_space_field(const tu_record *record, const char *name);

/* That field's value. */
tu_tensor *tu_space_field(const tu_space *space, const char *field);

/* Sets each field that the space tells, and removes the others. */
bool tu_record_set_space(tu_record *record, const tu_space *space);

/* The same, but it removes none. */
bool tu_record_add_space(tu_record *record, const tu_space *space);

/* A file's record: the tensor as x with those fields; bare if the space tells nothing. */
tu_record *tu_record_in_space(tu_tensor *tensor, const tu_space *space);

/* A copy without the fields that describe its axes, which is bare if only x is left. */
tu_record *tu_record_without_space(const tu_record *record);

/* The same in place. */
bool tu_record_drop_space(tu_record *record);

/* Whether the record is bare, or would be without them. */
bool tu_is_bare_but_for_space(const tu_record *record);

/* As tu_record_select, but a glob passes over them. */
bool tu_record_select_data(const tu_record *record, const tu_words *patterns, tu_words *names);

/* What becomes of a space */

/* Under slices, flips and transposes. A new axis is n, or c if it comes last and there is none. */
tu_space tu_space_arranged(const tu_space *space, const tu_arrangement *arrangement);

/* With a new axis at this place; and without the axes whose bits are set. */
tu_space tu_space_expanded(const tu_space *space, int axis);
tu_space tu_space_reduced(const tu_space *space, unsigned axes);

/* New position i lies at the old one origins[axis] + i * steps[axis], where a whole position is a
 * cell's centre. Resizing by cells has the origin (step - 1) / 2. NaN stands for what is unknown,
 * or a step that is uneven. */
tu_space tu_space_resampled(const tu_space *space, const double *steps, const double *origins);

/* The same along one axis. */
tu_space tu_space_along(const tu_space *space, int axis, double step, double origin);

/* With other letters, and what still holds under them. */
tu_space tu_space_relabelled(const tu_space *space, const char *layout);

/* What two tell alike, but for rounding. */
tu_space tu_space_common(const tu_space *a, const tu_space *b);

/* What any of these tells, and none contradicts. The letter n contradicts no other. */
tu_space tu_space_agreed(const tu_space *spaces, size_t count);

/* Whether both have the same value, or none, for this field. */
bool tu_spaces_agree(const tu_space *a, const tu_space *b, const char *field);

/* Makes the affine's columns as long as the spacing, or else the reverse. */
void tu_space_fit_affine(tu_space *space);
void tu_space_fit_spacing(tu_space *space);

/* Units */

/* Our spelling of a unit of length that a file names, such as um for "micron"; NULL if unknown. */
const char *tu_unit_spelling(const char *name);

/* How many metres it has; NaN if it is unknown. */
double tu_unit_metres(const char *name);

/* Its name in full, as "micrometer"; NULL if it is unknown. */
const char *tu_unit_full_name(const char *name);

#endif
