/* What Zarr's attributes tell of an array's axes: ours, xarray's and those of OME-Zarr. */
#ifndef TU_FORMAT_VOLUME_ZARR_AXES_H
#define TU_FORMAT_VOLUME_ZARR_AXES_H

#include "core/space.h"
#include "format/volume/zarr/node.h"

/* The list of the names of an array's axes, or NULL. */
const tu_tree *tu_zarr_dimension_names(const tu_zarr_node *array);

/* The letter for such a name, or 0; and the name that we give a letter. */
char tu_zarr_axis_letter(const char *name);
const char *tu_zarr_axis_name(char letter);

/* From the array's own metadata, and from those of an OME image around it. */
tu_space tu_zarr_space(const tu_zarr_node *array, int rank);

/* These append a list of names, and members of the attributes. */
void tu_zarr_print_names(tu_text *json, const char *layout);
void tu_zarr_print_space(tu_text *json, const tu_space *space);

/* OME-Zarr */

/* The object with a group's OME metadata; the first of its multiscales, or NULL; and whether it
 * is bioformats2raw's group of series. */
const tu_tree *tu_ome_metadata(const tu_zarr_node *group);
const tu_tree *tu_ome_image(const tu_zarr_node *group);
bool tu_ome_has_series(const tu_zarr_node *group);

size_t tu_ome_levels(const tu_tree *image);

/* The folder of one of a group's levels, which has been checked to lie inside it. */
const char *tu_ome_level_folder(const tu_zarr_node *group, size_t level);

/* Sets what an image tells of the level with this path, if it has one. */
bool tu_ome_read_space(const tu_tree *image, const char *path, tu_space *space);

/* The order in which OME-Zarr wants the axes. It refuses those that it cannot hold. */
bool tu_ome_order(const tu_space *space, int *order);

/* Appends the member `multiscales`, for one level named 0. */
void tu_ome_print_image(tu_text *json, const tu_space *space, int zarr_version);

#endif
