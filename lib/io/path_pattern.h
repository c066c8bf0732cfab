/* A file per record: paths with {key} or {n}. */
#ifndef TU_IO_PATH_PATTERN_H
#define TU_IO_PATH_PATTERN_H

#include "core/record.h"

bool tu_is_path_pattern(const char *path);

/* The folder that all of a pattern's files are below. The scope owns it. */
const char *tu_pattern_folder(const char *pattern);

/* Fills in the pattern for the record with this number. Without a key field, {key} is the stem
 * of the record's file. The scope owns the result. */
const char *tu_path_for_record(const char *pattern, const tu_record *record, int64_t number);

/* Fills in the pattern. Fails for a key that is no plain relative path, and so could lead
 * outside the folder or to another key's file. */
const char *tu_path_for_key(const char *pattern, const char *key, int64_t number);

#endif
