/* Where a COCO dataset has its annotation files. The scope owns every result. */
#ifndef TU_DATASET_COCO_FILES_H
#define TU_DATASET_COCO_FILES_H

#include "dataset/files.h"

typedef struct {
    const char *path;
    const char *part; /* NULL for a file that is no part's. */
} tu_coco_file;

typedef TU_ARRAY(tu_coco_file) tu_coco_files;

/* Those that tread reads in a folder with these entries; without entries, the source itself. */
const tu_coco_files *tu_coco_files_in(const char *source, const tu_entries *entries);

/* The part that a file's name speaks of, else its stem. */
const char *tu_coco_part_name(const char *path);

#endif
