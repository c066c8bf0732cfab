/* Paths, and the names that annotations give to pictures. The scope owns what is made. */
#ifndef TU_DATASET_PATHS_H
#define TU_DATASET_PATHS_H

#include <stdbool.h>
#include <stddef.h>

/* Pictures in formats that cannot be read are listed too, so that they fail as bad samples. */
#define TU_READABLE_PICTURE_EXTENSIONS "jpg|jpeg|jpe|jfif|mpo|png|tif|tiff|webp|bmp"
#define TU_UNREADABLE_PICTURE_EXTENSIONS                                                           \
    "gif|avif|heic|heif|jp2|j2k|jpx|jxl|ppm|pgm|pbm|pnm|pam|pfm|exr|tga|pcx|qoi|dng|cr2|cr3|nef|"  \
    "arw"
#define TU_PICTURE_EXTENSIONS TU_READABLE_PICTURE_EXTENSIONS "|" TU_UNREADABLE_PICTURE_EXTENSIONS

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
bool tu_has_extension(const char *path, const char *extensions);

/* What a part is for, by the word that its name starts with, as in train2017 or valid. */
typedef enum { TU_NO_PART, TU_TRAIN_PART, TU_VAL_PART, TU_TEST_PART } tu_part_role;
tu_part_role tu_role_of_part(const char *name);

/* A copy without the extension, if that is among those. */
char *tu_without_extension(const char *path, const char *extensions);

/* All are false for NULL. */
bool tu_is_folder(const char *path);
bool tu_is_file(const char *path);

/* Turns Windows' separators into slashes in place, and passes any leading ./. Takes NULL. */
char *tu_tidy_path(char *path);

/* The key for a picture that an annotation names: a plain relative path without the extension. */
char *tu_key_of_picture(const char *name);

/* Where the picture of that name is, or should be, in a folder. The name may have Windows'
 * separators, lack its extension, or be an absolute path on another computer. */
const char *tu_locate_picture(const char *folder, const char *name);

#endif
