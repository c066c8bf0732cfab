/* Where a COCO dataset has its annotation files. The scope owns every result. */
#ifndef TU_DATASET_COCO_FILES_H
#define TU_DATASET_COCO_FILES_H

#include "dataset/dataset.h"

typedef struct {
    const char *path;
    const char *part;     /* NULL for a file that is no part's. */
    bool has_common_name; /* It is taken for COCO's only by how it starts. */
} tu_coco_file;

typedef TU_ARRAY(tu_coco_file) tu_coco_files;

/* Those that tread reads in a folder with these entries; without entries, the source itself. */
const tu_coco_files *tu_coco_files_in(const char *source, const tu_entries *entries);

/* Fails if another file in the dataset's folder has annotations of pictures that are not read. */
bool tu_coco_refuse_strays(const tu_dataset *dataset);

/* The part that a file's name speaks of, else its stem. */
const char *tu_coco_part_name(const char *path);

/* Whether a file that starts so is COCO's annotations or results. False for NULL. */
bool tu_starts_like_coco(const char *text);

/* As tu_locate_picture, for a picture that the annotation file at `path` names. */
const char *tu_coco_locate_picture(const char *path, const char *folder, const char *name);

/* The path in the address from which Label Studio served a picture. */
char *tu_path_in_address(const char *address);

/* The longest tail of such a path that is a file in the folder; else NULL. */
const char *tu_longest_tail_in(const char *folder, const char *path);

/* Whether a file is COCO's annotations, by its start, which is then given as text; else NULL. */
const char *tu_coco_head_of(const char *path);

#endif
