/* The lists in a VOC dataset's ImageSets. */
#ifndef TU_DATASET_VOC_SETS_H
#define TU_DATASET_VOC_SETS_H

#include "core/record.h"
#include "core/text.h"
#include "dataset/files.h"

/* Sets each sample's part, and gives for each its "image_sets", without the closing brace: the
 * other lists that have it, with the rest of its line there, or a list of those. A sample that is
 * in none has NULL. The samples are sorted. The folder may be missing. The scope owns the result.
 */
tu_text **tu_voc_read_sets(const char *folder, tu_samples *samples);

/* Looks up the key that a line starts with, and gives the rest of the line: perhaps an object's
 * number, and a class's 1 or -1. NULL if it has none of these keys. */
const int64_t *tu_voc_find_key(const tu_dict *keys, const char *line, const char **rest);

/* Where a line of Main/dog_train or Segmentation/train goes when its sample comes into a part; ""
 * if nowhere. */
const char *tu_voc_list_after_move(const char *list, const char *part);

/* Gives the lists that a record's image_attributes name new names, or "" to leave them. */
typedef const char *tu_voc_renaming(const void *context, const char *list);
bool tu_voc_rename_sets(tu_record *record, tu_voc_renaming *rename, const void *context);

#endif
