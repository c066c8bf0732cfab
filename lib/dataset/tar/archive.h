/* The members of a tar file, one after another. */
#ifndef TU_DATASET_TAR_ARCHIVE_H
#define TU_DATASET_TAR_ARCHIVE_H

#include "io/input.h"

/* Both are counted objects. */
typedef struct tu_tar_archive tu_tar_archive;
typedef struct tu_tar_links tu_tar_links;

typedef enum { TU_TAR_FILE, TU_TAR_FOLDER, TU_TAR_HARD_LINK, TU_TAR_SPECIAL } tu_tar_type;

/* Its strings last until the archive moves on. */
typedef struct {
    const char *name; /* NULL at the end. */
    tu_tar_type type;
    const char *target; /* Of a hard link. */
    int64_t number;     /* From 0. */
} tu_tar_member;

/* Accepts NULL. */
tu_tar_archive *tu_tar_open(tu_input *input);

/* The next member, which stays the next until it is passed over or its bytes are taken. */
bool tu_tar_peek(tu_tar_archive *self, tu_tar_member *member);
void tu_tar_pass(tu_tar_archive *self);
tu_tensor *tu_tar_take(tu_tar_archive *self);

/* At the end: fails, once, if data that is no archive follows. */
bool tu_tar_check_end(tu_tar_archive *self);

/* After a sample has been read, or has failed. Returns `ok`. */
bool tu_tar_settle(tu_tar_archive *self, bool ok);

/* What a file's hard links lead to, which takes two passes over it; and the bytes for the link
 * that is the member of this number, else NULL. */
tu_tar_links *tu_tar_follow_links(const char *path);
tu_tensor *tu_tar_linked_bytes(const tu_tar_links *links, int64_t number);

#endif
