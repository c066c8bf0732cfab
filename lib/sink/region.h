/* --at: a record as a region of a Zarr array, of which other jobs may be writing theirs. */
#ifndef TU_SINK_REGION_H
#define TU_SINK_REGION_H

#include "format/volume/zarr/write.h"

typedef struct {
    tu_shape start; /* Axes that it leaves out start at 0. */
    bool has_whole; /* Then the array is made if it is not there. */
    tu_shape whole;
    tu_space space; /* Of the file that told the whole shape, if one did. */
} tu_region_place;

/* Numbers of at least `least`, with commas. It sets no error. */
bool tu_parse_axis_lengths(const char *text, int64_t least, tu_shape *lengths);

/* From --at, and --whole, which may be NULL. */
bool tu_region_place_parse(const char *at, const char *whole, tu_region_place *place);

/* Checks the plan's main tensor against the array at the path, and packs it. The rest of the plan
 * is for an array that has to be made. */
tu_zarr_region *tu_start_region(const char *path, const tu_region_place *place,
                                const tu_zarr_plan *plan);

#endif
