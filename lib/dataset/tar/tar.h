/* Tar shards, as WebDataset has them: neighbouring members whose names agree up to the first dot
 * of their last part are one sample, and what follows that dot names the field. */
#ifndef TU_DATASET_TAR_TAR_H
#define TU_DATASET_TAR_TAR_H

#include <string.h>

#include "dataset/dataset.h"

#define TU_TAR_EXTENSIONS "tar|tgz"

/* A .npy record with fields of all the samples that follow: their classes, and what is said of the
 * dataset. WebDataset passes over such names. */
#define TU_TAR_CLASSES "__classes__"

/* The field of a packed sample that says why it cannot be loaded. */
#define TU_TAR_FAULT "(fault)"

/* In a name, these stand for the characters that would cut it elsewhere, and for a percent sign
 * that would be taken for the start of one. */
#define TU_TAR_ESCAPED "./%"
#define TU_TAR_ESCAPES "%2E%2F%25"

/* The character that an escape at the start of the text stands for, else 0. */
static inline char tu_tar_escape_at(const char *text)
{
    for (size_t i = 0; i < strlen(TU_TAR_ESCAPED); i++) {
        if (strncmp(text, &TU_TAR_ESCAPES[3 * i], 3) == 0)
            return TU_TAR_ESCAPED[i];
    }
    return 0;
}

/* Whether a member's first part is like __this__, which WebDataset passes over, or is macOS's. */
static inline bool tu_tar_is_meta(const char *name)
{
    const size_t top = strcspn(name, "/");
    return strncmp(name, "__MACOSX/", 9) == 0 ||
           (top >= 4 && strncmp(name, "__", 2) == 0 && strncmp(name + top - 2, "__", 2) == 0);
}

bool tu_is_tar_name(const char *name);

/* A copy of the first `length` bytes with the escapes undone, which the scope owns. */
char *tu_tar_unescape(const char *text, size_t length);

/* Fills the record from a packed sample, whose fields are its members' bytes. */
bool tu_tar_load(tu_loading *loading);

#endif
