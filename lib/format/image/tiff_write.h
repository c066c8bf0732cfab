/* Writing TIFF. */
#ifndef TU_FORMAT_IMAGE_TIFF_WRITE_H
#define TU_FORMAT_IMAGE_TIFF_WRITE_H

#include "format/format.h"

enum { TU_TIFF_NOTE_SIZES_TAG = 50838, TU_TIFF_NOTES_TAG = 50839 };

/* The contents of those tags of ImageJ's; NULL or empty to leave them out. */
typedef struct {
    tu_text *sizes;
    tu_text *data;
} tu_tiff_notes;

/* How a tensor goes into a file. */
typedef struct {
    int order[TU_MAX_RANK];  /* Of its axes: those that count pages, and then a page's own. */
    bool has_samples;        /* The last of those are a pixel's. */
    const char *description; /* NULL fails with the earlier error. */
    int64_t resolution[2];   /* Across and down, from tu_tiff_rational; 0 to leave it out. */
    bool is_for_imagej;
    tu_tiff_notes notes;
} tu_tiff_plan;

static inline int64_t tu_tiff_rational(int64_t numerator, int64_t denominator)
{
    return denominator << 32 | numerator;
}

/* One that keeps the order, to start from. */
tu_tiff_plan tu_tiff_plan_new(void);

/* The tensor may be stored. */
bool tu_tiff_write_planned(tu_output *output, tu_tensor *tensor, const tu_tiff_plan *plan);

/* With its shape in the description, in the form that tifffile uses, since pages alone cannot tell
 * 1,H,W from H,W. `more` has further members for that JSON, each after a comma. */
tu_tiff_plan tu_tiff_shaped_plan(const tu_shape *shape, bool has_samples, const char *more);

bool tu_tiff_encode(const tu_tensor *image, int quality, tu_text *file);

/* Records, with their axes (tiff_record.c). */
bool tu_tiff_write(tu_output *output, const tu_record *record);
bool tu_ome_tiff_write(tu_output *output, const tu_record *record);

/* Refuses to lose a series or what was drawn in ImageJ, or to break a set of files. */
bool tu_tiff_check_replacing(const char *path, const tu_record *record, bool is_own_input);

/* Writes in one of those two formats over the file that the record came from. OME stays OME, with
 * its other metadata, tifffile's kind keeps its order of axes, and ImageJ's notes stay. */
bool tu_tiff_rewrite(const tu_format *format, tu_output *output, const char *path,
                     const tu_record *record);

#endif
