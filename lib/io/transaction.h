/* Changes to the files of a folder that happen together or not at all.
 *
 * New files wait beside their places under hidden names, and the old ones are kept likewise until
 * all are in place. A journal in the folder lists them, so that whoever comes next can undo a run
 * that was killed. */
#ifndef TU_IO_TRANSACTION_H
#define TU_IO_TRANSACTION_H

#include "io/output.h"

/* A counted object. Released without a commit, it leaves the folder's files as they were. */
typedef struct tu_transaction tu_transaction;

/* Undoes the changes of any run that was killed in this folder, and waits for one that is putting
 * its files in place. It fails if the folder holds a mixture that cannot be undone. */
bool tu_recover_folder(const char *folder);

/* Recovers the folder, which need not exist. Nothing is made before the first change. */
tu_transaction *tu_transaction_new(const char *folder);

/* Makes the folders that lead to a path. They go again if the transaction fails. */
bool tu_transaction_make_parents(tu_transaction *self, const char *path);

/* An output for the path, and the step that ends it. A later file for a path replaces an earlier.
 * What is no plain file is written directly. The path and the output may be NULL after a failure.
 */
tu_output *tu_transaction_open(tu_transaction *self, const char *path, unsigned flags);
bool tu_transaction_add(tu_transaction *self, tu_output *output);

/* Both in one, but a file that holds these bytes already is left alone, and a symbolic link is
 * replaced: what it leads to may belong to others. */
bool tu_transaction_write(tu_transaction *self, const char *path, tu_bytes bytes);

/* Does nothing for a path that is NULL, is not there, or has been written. */
bool tu_transaction_remove(tu_transaction *self, const char *path);

/* Whether that has been called for the path, to effect. */
bool tu_transaction_removes(const tu_transaction *self, const char *path);

/* Where the contents that the path will have can be read meanwhile. The scope owns it. */
const char *tu_transaction_pending(const tu_transaction *self, const char *path);

/* Keeps other transactions from changing the folder until this one ends, where the file system
 * can. To be called before reading what the last files depend on. */
bool tu_transaction_lock(tu_transaction *self);

/* Whether another job has put this file in place since the transaction was made. */
bool tu_transaction_is_newer(const tu_transaction *self, const char *path);

bool tu_transaction_commit(tu_transaction *self);

#endif
