/* The files of a packed dataset that is being written. Each appears when it is whole. */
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
    int64_t files;     /* How many have been begun. */
    int64_t samples;   /* In the current one, which the writer counts. */
    tu_output *output; /* NULL between files. */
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

/* Warns if a longer series was there before. */
void tu_shards_check_leftovers(const tu_shards *shards);

#endif
