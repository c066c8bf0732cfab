/* Files that appear whole or not at all. Where the system allows it, the file has no name until
 * it is complete, so not even SIGKILL leaves anything behind. */
#ifndef TU_IO_ATOMIC_FILE_H
#define TU_IO_ATOMIC_FILE_H

#include "core/scope.h"

/* A counted object. Released without a commit, it leaves no trace. */
typedef struct tu_atomic_file {
    tu_object object;
    int fd;          /* Open for reading and writing. */
    char *target;    /* The path that it will get. */
    char *temporary; /* NULL while it has no name. */
} tu_atomic_file;

/* Starts a file that will become `path`, or what a symbolic link there leads to, with the
 * permissions of the one that is there. */
tu_atomic_file *tu_atomic_file_new(const char *path, bool follows_link);

/* Puts it in place. With `durable`, it reaches the disk first. */
bool tu_atomic_file_commit(tu_atomic_file *file, bool durable);

/* Puts it under another name in the same folder instead. */
bool tu_atomic_file_commit_as(tu_atomic_file *file, const char *name);

/* Whether the path is like /dev/fd/3, or a link to such a one, as /dev/stderr is. The file that is
 * open there must not be replaced. */
bool tu_leads_to_descriptor(const char *path);

/* Whether two paths lead to one file that exists. Either may be NULL. */
bool tu_is_same_file(const char *a, const char *b);

/* The same for a file that may be yet to be made. */
bool tu_is_same_path(const char *a, const char *b);

/* Makes the folders that lead to a file. */
bool tu_make_parent_folders(const char *path);

/* Fails fatally with the path and errno's text. */
bool tu_fail_writing(const char *path);

#endif
