/* A dataset's parts, such as train and val: telling them by the names of files and folders, and
 * choosing one. The scope owns what is made. */
#ifndef TU_DATASET_SPLITS_H
#define TU_DATASET_SPLITS_H

#include "dataset/dataset.h"

/* The end of a name, from the word that has a role: val2017 of coco_val2017. NULL if none has. */
const char *tu_part_in_name(const char *name);

/* The name of the part that a folder holds. */
const char *tu_part_of_folder(const char *name);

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
