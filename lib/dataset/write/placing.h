/* Which part a record is written to, and where its files go. */
#ifndef TU_DATASET_WRITE_PLACING_H
#define TU_DATASET_WRITE_PLACING_H

#include "dataset/write/writer.h"

static inline const char *tu_part_name(const tu_writer *writer, int64_t part)
{
    return writer->parts->list.items[part].name;
}

static inline bool tu_writes_part(const tu_writer *writer, const char *name)
{
    return tu_classes_find(writer->parts, name) >= 0;
}

/* The counted object that the kind keeps for a part, which `make` gives at first need. */
void *tu_state_of_part(tu_writer *writer, int64_t part,
                       void *(*make)(const tu_writer *writer, const char *name));

/* Whether a field needs no storing, as the name of the item's part has taken its place. */
bool tu_is_told_by_place(const tu_writer *writer, const tu_item *item, const char *field);

/* Sets the item's part and stem. Fails if it has no place of its own. */
bool tu_place_item(tu_writer *writer, tu_item *item);

/* Whether the records' own parts divide the dataset, and are no copy of it under a new name. */
bool tu_divides(const tu_writer *writer);

/* Whether the run has read the whole dataset that it writes, so that all samples of an old part, or
 * of a dataset without parts, may have gone to new ones. */
bool tu_may_dissolve_parts(const tu_writer *writer);

/* Fails if the run has parts and the dataset none, or the other way round. */
bool tu_check_layout(const tu_writer *writer, const tu_old_layout *old);

/* Fails if the run takes a --shard for its part from this old file, which samples cannot leave. */
bool tu_check_division(const tu_writer *writer, const char *file);

/* The stem that a record with its key will get, as far as the record alone tells. */
const char *tu_stem_of_record(const tu_writer *writer, const tu_record *record);

/* The stem without its part's folder. */
const char *tu_name_in_part(const char *stem, const char *part);

/* PATH/folder/STEM.extension. It gives NULL for NULL. */
const char *tu_sample_path(const tu_writer *writer, const char *folder, const char *stem,
                           const char *extension);

/* The picture that the dataset has at a stem; else NULL. */
const char *tu_old_picture(const tu_writer *writer, const char *stem);

/* The one that the run has written under the key of a sample that was read; else NULL. */
const tu_new_sample *tu_new_sample_for(const tu_writer *writer, const tu_sample *sample);

/* Whether a new sample's picture has the bytes that the file at `path` has so far. */
bool tu_has_picture(const tu_writer *writer, const tu_new_sample *sample, const char *path);

/* Fails if the item would change a picture whose mask stays. tread gives masks only when asked to,
 * so a record may well lack one. */
bool tu_check_old_masks(const tu_writer *writer, const tu_item *item);

/* Writes the item's picture, its mask, and its annotation unless that is NULL. */
bool tu_write_sample(tu_writer *writer, const tu_item *item, const tu_text *annotation);

/* Makes that folder for each part: readers want it even if it is empty. */
bool tu_make_part_folders(const tu_writer *writer, const char *folder);

#endif
