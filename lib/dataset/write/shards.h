/* The files of a packed dataset that is being written: a series for each part. */
#ifndef TU_DATASET_WRITE_SHARDS_H
#define TU_DATASET_WRITE_SHARDS_H

#include "dataset/write/writer.h"

/* A counted object. */
typedef struct {
    tu_object object;
    const tu_writer *writer;
    char *prefix; /* A file's path is the prefix, perhaps its number, and the suffix. */
    char *suffix;
    int digits;        /* 0 if there is one file, without a number. */
    int64_t first;     /* The number of the run's first file; those before it stay. */
    int64_t next;      /* That of the next to be begun. */
    int64_t samples;   /* In the current one, which the writer counts. */
    tu_output *output; /* NULL between files. */
} tu_shards;

/* PATH is a file if it has one of the kind's extensions or {n}, or is no plain file; else a folder,
 * whose files get the first extension. */
bool tu_is_shard_folder(const char *path, const tu_writer_kind *kind);

/* Fails if the options ask for several files where there can be only one. */
bool tu_shards_check(const tu_writer *writer);

/* `part` is "" for none. */
tu_shards *tu_shards_new(const tu_writer *writer, const char *part);

/* A packed kind's `survey`; and whether the file that PATH names, or the first, is there. */
bool tu_shards_survey(const tu_writer *writer, tu_old_layout *old);
bool tu_shards_exist(const tu_writer *writer);

/* All that tread would read in the folder, with their parts. */
const tu_samples *tu_old_shards(const tu_writer *writer);

/* Whether a part's old files stay. Those of a --shard would have the same samples again. */
bool tu_adds_shards(const tu_writer *writer);

const char *tu_shard_path(const tu_shards *shards, int64_t number);

bool tu_shards_begin(tu_shards *shards);
bool tu_shards_end(tu_shards *shards);

static inline bool tu_shard_is_full(const tu_shards *shards)
{
    return shards->samples == shards->writer->options->per_file;
}

static inline bool tu_shards_are_empty(const tu_shards *shards)
{
    return shards->next == shards->first;
}

/* Whether a file of this name, in the shards' folder, is one that the series replaces. */
bool tu_shards_replace(const tu_shards *shards, const char *name);

/* Has `end_part` end each part's last file, or make an empty one, and then removes the old files
 * that those series replace. */
bool tu_shards_finish(tu_writer *writer,
                      const tu_shards *(*end_part)(tu_writer *writer, int64_t part));

/* Whether the run has read this old file, and gives its samples other parts in place of theirs. */
bool tu_is_dissolved_shard(const tu_writer *writer, const tu_sample *file);

#endif
