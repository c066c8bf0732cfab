/* Writing Zarr: a whole store, or a region of an array that is there. */
#ifndef TU_FORMAT_VOLUME_ZARR_WRITE_H
#define TU_FORMAT_VOLUME_ZARR_WRITE_H

#include "core/space.h"
#include "format/volume/zarr/array.h"
#include "io/atomic_folder.h"

typedef enum { TU_ZARR_ARRAY, TU_ZARR_GROUP, TU_ZARR_IMAGE } tu_zarr_form;

typedef struct {
    int version;
    tu_zarr_form form;
    tu_record *arrays; /* By their paths in a group; else just one. */
    tu_tensor *main;   /* One of those, or NULL. The next two are its own. */
    tu_space space;
    tu_shape chunk;  /* Of rank 0 if it is for the writer to choose. */
    const char *old; /* A store whose other attributes are to be kept, or NULL. */
    bool is_hollow;  /* Only the metadata are written, and no tensor is read. */
} tu_zarr_plan;

/* Sets the arrays, `main` and the space, and the form to an array or a group. */
bool tu_zarr_plan_record(tu_zarr_plan *plan, const tu_record *record);

/* Makes it an OME image of `main` alone, with the axes in their order. */
bool tu_zarr_plan_image(tu_zarr_plan *plan);

bool tu_zarr_write(const tu_zarr_plan *plan, const tu_atomic_folder *folder);

/* A counted object: a tensor's chunks, which wait in TMPDIR. Until the commit, nothing in the
 * array changes, so the tensor may come from it. */
typedef struct tu_zarr_region tu_zarr_region;

/* The tensor must have the array's type, and fit in it from `start`. */
tu_zarr_region *tu_zarr_region_new(const tu_zarr_node *node, const tu_zarr_array *array,
                                   tu_tensor *tensor, const int64_t *start);

/* Replaces each file at one stroke, and merges under a lock those that it shares with others. */
bool tu_zarr_region_commit(tu_zarr_region *self);

#endif
