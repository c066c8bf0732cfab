/* Folders that appear whole or not at all. One is built inside a hidden folder beside its place;
 * what SIGKILL leaves of that is cleared by this machine's next run for the same place. */
#ifndef TU_IO_ATOMIC_FOLDER_H
#define TU_IO_ATOMIC_FOLDER_H

#include "core/scope.h"
#include "core/util.h"

/* A counted object. Released without a commit, it leaves no trace. */
typedef struct tu_atomic_folder tu_atomic_folder;

/* Starts one that will become `path`, or what a symbolic link there leads to, with the permissions
 * of the one that is there. The path has no slash at its end. */
tu_atomic_folder *tu_atomic_folder_new(const char *path);

/* Adds a file, and the folders that lead to it. Any thread may call it. The name may be NULL after
 * a failure. */
bool tu_atomic_folder_write(const tu_atomic_folder *self, const char *name, tu_bytes bytes);

/* Ends the writing, and gives up its descriptors, so that thousands can wait. */
bool tu_atomic_folder_close(tu_atomic_folder *self);

/* Puts it in place of any folder that is there. With `durable`, it reaches the disk before that one
 * goes. */
bool tu_atomic_folder_commit(tu_atomic_folder *self, bool durable);

/* Puts it in place unless a folder with something in it is there; that is no failure. */
bool tu_atomic_folder_offer(tu_atomic_folder *self);

#endif
