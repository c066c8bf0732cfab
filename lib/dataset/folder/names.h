/* The folders' names for classes. Where names alone would mislead a reader, twrite leaves a marker
 * file, which says how the folders are nested, and that their names have escapes. The scope owns
 * what is made. */
#ifndef TU_DATASET_FOLDER_NAMES_H
#define TU_DATASET_FOLDER_NAMES_H

#include <stdbool.h>

#define TU_FOLDER_MARKER ".folders"
#define TU_MARK_OF_CLASSES "CLASS"
#define TU_MARK_OF_PARTS "PART/CLASS"

#define TU_PICTURE_FOLDERS "images|JPEGImages|PNGImages"
#define TU_MEANINGLESS_FOLDERS TU_PICTURE_FOLDERS "|image|img|imgs|pictures|photos|data"

typedef enum { TU_UNMARKED, TU_MARKED_CLASSES, TU_MARKED_PARTS } tu_folder_mark;

/* That of a dataset's folder, or of one of its parts. */
tu_folder_mark tu_mark_of_folder(const char *folder);

/* What could lead outside the folder or hide it becomes %XX. Both give NULL for NULL. */
const char *tu_folder_of_class(const char *name);
const char *tu_class_of_folder(const char *name);

/* Whether a class's folder would be read as that class without a marker. */
bool tu_is_plain_class_folder(const char *name);

#endif
