#include "core/remove_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DEPTH = 64, MOST_PASSES = 16 };

static bool remove_at(int parent, const char *name, int depth);

/* readdir would allocate. */
static bool remove_entries(int folder, int depth)
{
    char entries[1024];
    bool ok = lseek(folder, 0, SEEK_SET) == 0;
    for (ssize_t size = 0; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        unsigned short length = 0;
        for (ssize_t at = 0; at < size; at += length) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
                ok &= remove_at(folder, name, depth);
        }
    }
    return ok;
}

/* Other threads may still be adding files, hence the passes. */
static bool remove_at(int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct stat own;
    struct stat outer;
    const bool may_enter = depth < MOST_DEPTH && fstat(folder, &own) == 0 &&
                           fstatat(folder, "..", &outer, 0) == 0 && own.st_dev == outer.st_dev;
    bool is_gone = false;
    for (int pass = 0;
         may_enter && !is_gone && pass < MOST_PASSES && remove_entries(folder, depth + 1); pass++)
        is_gone = unlinkat(parent, name, AT_REMOVEDIR) == 0;
    close(folder);
    return is_gone;
}

bool tu_remove_tree(const char *path)
{
    return remove_at(AT_FDCWD, path, 0);
}
