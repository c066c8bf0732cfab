/* Records into Zarr stores, which are folders. */
#ifndef TU_SINK_FOLDER_H
#define TU_SINK_FOLDER_H

#include "sink/sink.h"

/* Whether a path, which may be NULL, asks for a store although its extension names no format: it
 * is one, or lies in a group, or ends in .zarr/. */
bool tu_names_store(const char *path);

/* A counted object. Released without a commit, it leaves the stores that were there unchanged. */
typedef struct tu_folder_sink tu_folder_sink;

/* The options must outlive it. Their path loses any slash at its end. */
tu_folder_sink *tu_folder_sink_new(tu_sink_options *options);

/* Unless it must wait for the commit, the store appears at once. */
bool tu_folder_sink_write(tu_folder_sink *self, const char *path, const tu_record *record,
                          bool must_wait);

bool tu_folder_sink_commit(tu_folder_sink *self);

#endif
