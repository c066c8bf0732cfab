/* FILE:NAME, which names one member of a file. */
#ifndef TU_IO_MEMBER_PATH_H
#define TU_IO_MEMBER_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* The file that a name leads to: the name itself, or the FILE of FILE:NAME if only that exists. The
 * member, or NULL, points into the name. */
const char *tu_split_member(const char *name, const char **member);

/* The file alone, to compare with others or to name things after. Accepts NULL. */
const char *tu_file_of(const char *name);

/* What tells a file or a folder under any name. It has no padding, so it can be a key. */
typedef struct {
    uint64_t device;
    uint64_t inode;
} tu_file_identity;

/* Of the file that a name or FILE:NAME leads to. False, and no error, if there is none. */
bool tu_identify_file(const char *name, tu_file_identity *file);

#endif
