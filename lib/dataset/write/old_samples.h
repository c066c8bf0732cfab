/* What becomes of the samples that a dataset had before a run, in the kinds that have a file for
 * each. The scope owns what is made. */
#ifndef TU_DATASET_WRITE_OLD_SAMPLES_H
#define TU_DATASET_WRITE_OLD_SAMPLES_H

#include "dataset/read/collection.h"
#include "dataset/write/writer.h"

/* The part of a sample that none of VOC's lists has. No run can write it. */
#define TU_UNLISTED "."

typedef struct {
    const char *part; /* "" if it is in none. */
    const char *stem;
    const char *picture;  /* NULL if it has none. */
    const char *listing;  /* The file whose age tells whether another job has just added it. */
    bool owns_picture;    /* That goes with it. */
    bool stays;           /* This and the next are the result. */
    bool changes_picture; /* It is removed, or the sample gets another. */
} tu_old_sample;

typedef TU_ARRAY(tu_old_sample) tu_old_samples;

tu_old_samples *tu_old_samples_new(void);

/* Those of a kind with annotation files, in no part so far: every picture, and then every
 * annotation that has none. */
tu_old_samples *tu_list_old_samples(const tu_writer *writer);

/* Whether the old samples of a part that the run writes stay, unless it gives them again. */
bool tu_adds_to_parts(const tu_writer *writer);

/* Decides which stay, and removes the files of the others. */
bool tu_settle_old_samples(const tu_writer *writer, tu_old_samples *samples);

/* For a dataset at PATH that may not be laid out as the kind lays out its own: sets the writer's
 * `foreign`, if it is of that kind and has samples. */
bool tu_find_foreign_samples(tu_writer *writer, const tu_dataset_kind *kind);

/* Adds their parts to a layout. They may be NULL after a failure. */
bool tu_note_old_parts(const tu_old_samples *samples, tu_old_layout *layout);

/* Once settled: whether the part, or for NULL the dataset, had samples of which none stays. */
bool tu_leaves_none(const tu_old_samples *samples, const char *part);

/* Vacates a sample's folders inside that of its class, or those of a part that is not written. */
bool tu_vacate_folders_of(const tu_writer *writer, const tu_old_sample *old);

#endif
