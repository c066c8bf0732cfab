/* Paths and their extensions. The scope owns what is made. */
#ifndef TU_IO_PATHS_H
#define TU_IO_PATHS_H

#include <stdbool.h>
#include <stddef.h>

/* A copy of the first `length` bytes. It costs less than tu_sprintf where there are millions. */
char *tu_copy_string(const char *text, size_t length);

/* `name` itself if it is absolute or the folder is ".". Gives NULL for NULL. */
char *tu_join_path(const char *folder, const char *name);

char *tu_folder_of(const char *path);
const char *tu_base_name(const char *path);

/* The rest of a path that starts with the folder, else NULL. */
const char *tu_path_below(const char *folder, const char *path);

/* Whether a word is among "a|b|c", or a path's extension is, in any case and .gz aside. */
bool tu_is_any_of(const char *word, const char *choices);
bool tu_is_among(const char *word, size_t length, const char *choices);
bool tu_has_extension(const char *path, const char *extensions);

/* A copy without the extension, if that is among those. */
char *tu_without_extension(const char *path, const char *extensions);

/* All are false for NULL. */
bool tu_is_folder(const char *path);
bool tu_is_file(const char *path);

#endif
