/* A file per record: paths with {n} or {FIELD}. In them, {{ and }} stand for one brace. */
#ifndef TU_IO_PATH_PATTERN_H
#define TU_IO_PATH_PATTERN_H

#include "core/record.h"

bool tu_is_path_pattern(const char *path);

/* The file that a path which is no pattern names. It lasts as long as the path. */
const char *tu_literal_path(const char *path);

/* The fields that a pattern names, which {n} is not; and whether it has that. Fails, as a wrong
 * call, for a number format that it does not know. The scope owns the names. */
bool tu_pattern_fields(const char *pattern, tu_words *names, bool *has_number);

bool tu_pattern_has_only_key(const char *pattern);

/* Gives a record that is made from another the fields that the pattern needs and it lacks. */
bool tu_copy_pattern_fields(const char *pattern, const tu_record *from, tu_record *to);

/* The folder that all of a pattern's files are below. The scope owns it. */
const char *tu_pattern_folder(const char *pattern);

/* Fills in the pattern for the record with this number. Without a key field, {key} is the stem
 * of the record's file. Fails for text that is no plain relative path, and so could lead outside
 * the folder or to another record's file. The scope owns the result. */
const char *tu_path_for_record(const char *pattern, const tu_record *record, int64_t number);

/* The same for a record that has only this key. */
const char *tu_path_for_key(const char *pattern, const char *key, int64_t number);

#endif
