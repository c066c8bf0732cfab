/* A dataset's parts, such as train and val: telling them by the names of files and folders, and
 * choosing one. The scope owns what is made. */
#ifndef TU_DATASET_READ_PARTS_H
#define TU_DATASET_READ_PARTS_H

#include "dataset/dataset.h"

/* The end of a name, from the word that has a role: val2017 of coco_val2017. NULL if none has. */
const char *tu_part_in_name(const char *name);

/* The name of the part that a folder holds. */
const char *tu_part_of_folder(const char *name);

/* As train2017 and test_set are, but not train_station. */
bool tu_is_surely_part(const char *name);

/* What the names of the folders that lie side by side say. It starts as zeros. */
typedef struct {
    size_t count;
    size_t sure;   /* Named as only a part would be. */
    size_t likely; /* With a part's word anywhere. */
    unsigned sure_roles;
    unsigned likely_roles;
} tu_part_tally;

void tu_tally_folder(tu_part_tally *tally, const char *name);
bool tu_folders_are_parts(const tu_part_tally *tally);

/* Where in these keys the folders of parts start, after any that wrap them all; else -1. */
int64_t tu_find_parts_in_keys(const tu_samples *samples);

/* The annotation files with one of these names, in the source and in its folders, which are then
 * parts; or the source itself if it is a file. A key has the part's folder. */
tu_samples *tu_find_part_files(const tu_dataset *dataset, const char *names);

/* Fails if a folder beside those of the files has pictures, which no file would list. */
bool tu_check_part_files(const tu_dataset *dataset, const tu_samples *files);

/* Fails because the source lacks the part of --split, and lists those that it has. */
bool tu_fail_no_part(const char *source, const char *split, const tu_classes *parts);

/* Adds the parts of the dataset's samples to its `parts`. */
bool tu_note_parts(tu_dataset *dataset);

/* With --split, keeps only the samples of that part, of which there must be some. */
bool tu_choose_part(tu_dataset *dataset);

/* Whether the source is a folder that has files for which `is_shard` holds and no pictures, or
 * only such folders; and the listing of those files, or of the source itself, as the samples. */
bool tu_dataset_has_shards(const tu_dataset *dataset, bool (*is_shard)(const char *name));
bool tu_dataset_list_shards(tu_dataset *dataset, bool (*is_shard)(const char *name));

#endif
