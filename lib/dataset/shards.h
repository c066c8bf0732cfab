/* The files of a packed dataset that is being written. Each appears when it is whole; but from the
 * first that would replace a file, they wait under hidden names until all are. The old series may
 * be the input, and must outlast a failure. */
#ifndef TU_DATASET_SHARDS_H
#define TU_DATASET_SHARDS_H

#include "dataset/writer.h"
#include "format/output.h"

typedef struct {
    const char *prefix; /* A file's path is the prefix, perhaps its number, and the suffix. */
    const char *suffix;
    int digits; /* 0 if there is one file, without a number. */
    bool is_folder;
    int64_t per_file;
    int64_t files;            /* How many have been begun. */
    int64_t samples;          /* In the current one, which the writer counts. */
    tu_output *output;        /* NULL between files. */
    TU_ARRAY(char *) waiting; /* The files to be replaced or made at the end, links followed. */
} tu_shards;

/* PATH is a file if it has one of the extensions or {n}, or is no plain file; else a folder, whose
 * files get the first extension. The scope owns the result. */
tu_shards *tu_shards_new(const tu_write_options *options, const char *extensions);

const char *tu_shard_path(const tu_shards *shards, int64_t number);

bool tu_shards_begin(tu_shards *shards);
bool tu_shards_commit(tu_shards *shards);

static inline bool tu_shard_is_full(const tu_shards *shards)
{
    return shards->samples == shards->per_file;
}

/* Whether a file of this name, in the shards' folder, belongs to the series. */
bool tu_shards_include(const tu_shards *shards, const char *name);

/* Puts those that wait in place, and warns if a longer series was there before. */
bool tu_shards_finish(tu_shards *shards);

#endif
