/* Removing a folder with all that it holds. */
#ifndef TU_CORE_REMOVE_TREE_H
#define TU_CORE_REMOVE_TREE_H

#include <stdbool.h>

/* Whether the file or folder is gone; it sets no error. It follows no link, enters no other file
 * system, and is safe in a signal handler. */
bool tu_remove_tree(const char *path);

#endif
