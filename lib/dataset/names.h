/* The names that datasets give to pictures and parts. The scope owns what is made. */
#ifndef TU_DATASET_NAMES_H
#define TU_DATASET_NAMES_H

#include "io/paths.h"

/* Pictures in formats that cannot be read are listed too, so that they fail as bad samples. Of
 * Netpbm's, only binary PPM and PGM are read. */
#define TU_READABLE_PICTURE_EXTENSIONS "jpg|jpeg|jpe|jfif|mpo|png|tif|tiff|webp|bmp"
#define TU_UNREADABLE_PICTURE_EXTENSIONS                                                           \
    "gif|avif|heic|heif|jp2|j2k|jpx|jxl|ppm|pgm|pbm|pnm|pam|pfm|exr|tga|pcx|qoi|dng|cr2|cr3|nef|"  \
    "arw"
#define TU_PICTURE_EXTENSIONS TU_READABLE_PICTURE_EXTENSIONS "|" TU_UNREADABLE_PICTURE_EXTENSIONS

/* What a part is for, by the word that its name starts with, as in train2017 or valid. */
typedef enum { TU_NO_PART, TU_TRAIN_PART, TU_VAL_PART, TU_TEST_PART } tu_part_role;
tu_part_role tu_role_of_part(const char *name);

enum { TU_MOST_PARTS = 256 };
bool tu_is_part_name(const char *name);

/* What a sample is called in a new part, if several old parts had its name. */
const char *tu_name_with_part(const char *name, const char *old_part);

/* Turns Windows' separators into slashes in place, and passes any leading ./. Takes NULL. */
char *tu_tidy_path(char *path);

/* The key for a picture that an annotation names: a plain relative path without the extension. */
char *tu_key_of_picture(const char *name);

/* Where the picture of that name is, or should be, in a folder. The name may have Windows'
 * separators, lack its extension, or be an absolute path on another computer. */
const char *tu_locate_picture(const char *folder, const char *name);

#endif
