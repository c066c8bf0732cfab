/* What stands where a Zarr store is to be written, and around that place. */
#ifndef TU_SINK_OLD_STORE_H
#define TU_SINK_OLD_STORE_H

#include "format/volume/zarr/write.h"

/* That of the store at the path, else of the group around it, else 3. */
int tu_store_version(const char *path);

/* Whether the path is a folder of a group, or would be. */
bool tu_is_in_group(const char *path);

/* Refuses a file, a folder that is no store, and a store that holds other files too or is described
 * by metadata around it. With a plan, it also refuses to drop any of several arrays. */
bool tu_check_old_store(const char *path, const tu_zarr_plan *plan);

/* An image stays one, and so does a group of one array, where the record allows it. */
bool tu_keep_form(const char *path, tu_zarr_plan *plan);

#endif
