#include "io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "core/random.h"
#include "core/text.h"

enum { MOST_LINKS = 40 };

bool tu_fail_writing(const char *path)
{
    return tu_fail_fatal("cannot write %s: %s", path, strerror(errno));
}

static void drop_temporary_name(tu_atomic_file *file)
{
    tu_temporary_forget(file->temporary);
    free(file->temporary);
    file->temporary = NULL;
}

static void destroy(void *object)
{
    tu_atomic_file *file = object;
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary) {
        unlink(file->temporary);
        drop_temporary_name(file);
    }
    free(file->target);
}

static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return tu_sprintf("%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, name);
}

static bool names_descriptor(const char *path)
{
    return fnmatch("/dev/fd/*", path, FNM_PATHNAME) == 0 ||
           fnmatch("/proc/*/fd/*", path, FNM_PATHNAME) == 0;
}

/* Unlike realpath, this also follows a link to a file that is yet to be made, and stops at a
 * descriptor. */
static const char *follow_links(const char *path)
{
    for (int links = 0; path && links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(path, link, sizeof link - 1);
        if (length < 0 || names_descriptor(path))
            return path;
        link[length] = '\0';
        path = beside(link[0] == '/' ? "" : path, link);
    }
    errno = path ? ELOOP : ENOMEM;
    return NULL;
}

bool tu_leads_to_descriptor(const char *path)
{
    TU_SCOPE;
    const char *target = follow_links(path);
    return target && names_descriptor(target);
}

bool tu_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool tu_is_same_path(const char *a, const char *b)
{
    TU_SCOPE;
    if (access(a, F_OK) == 0)
        return tu_is_same_file(a, b);
    a = follow_links(a);
    b = follow_links(b);
    return a && b && strcmp(basename(a), basename(b)) == 0 &&
           tu_is_same_file(beside(a, "."), beside(b, "."));
}

static bool choose_temporary_name(tu_atomic_file *file)
{
    char name[32];
    snprintf(name, sizeof name, ".tu-%016" PRIx64 ".tmp", tu_random_fresh_seed());
    const char *path = beside(file->target, name);
    file->temporary = path ? strdup(path) : NULL;
    if (file->temporary)
        tu_temporary_add(file->temporary);
    return file->temporary;
}

static bool open_unfinished(tu_atomic_file *file)
{
    const mode_t mode = 0666;
    const char *folder = beside(file->target, ".");
    /* Naming a nameless file later goes through /proc. */
    if (folder && access("/proc/self/fd", X_OK) == 0)
        file->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (file->fd < 0 && choose_temporary_name(file))
        file->fd = open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    return file->fd >= 0;
}

/* With an ACL, the mode's group bits are only its mask, and alone would grant too much. A file
 * without one must not gain the folder's default either. */
static bool copy_acl(const tu_atomic_file *file)
{
    static const char name[] = "system.posix_acl_access";
    const ssize_t size = getxattr(file->target, name, NULL, 0);
    if (size <= 0) {
        fremovexattr(file->fd, name);
        return true;
    }
    void *acl = tu_alloc((size_t)size, 1);
    const ssize_t got = acl ? getxattr(file->target, name, acl, (size_t)size) : -1;
    return got >= 0 && fsetxattr(file->fd, name, acl, (size_t)got, 0) == 0;
}

static bool start(tu_atomic_file *file, const char *target)
{
    file->target = target ? strdup(target) : NULL;
    if (!file->target)
        return false;
    struct stat old;
    if (stat(file->target, &old) != 0)
        return errno == ENOENT && open_unfinished(file);
    if (access(file->target, W_OK) != 0 || !open_unfinished(file))
        return false;
    /* Only root can keep another's ownership, and some file systems have none to keep. */
    if (fchown(file->fd, old.st_uid, old.st_gid) != 0)
        (void)!fchown(file->fd, (uid_t)-1, old.st_gid);
    fchmod(file->fd, old.st_mode & 0777);
    return copy_acl(file);
}

tu_atomic_file *tu_atomic_file_new(const char *path, bool follows_link)
{
    tu_atomic_file *file = tu_object_new(sizeof *file, destroy);
    if (!file)
        return NULL;
    file->fd = -1;
    return start(file, follows_link ? follow_links(path) : path) || tu_fail_writing(path) ? file
                                                                                          : NULL;
}

static bool give_name(const tu_atomic_file *file, const char *name)
{
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool put_in_place(tu_atomic_file *file, const char *name)
{
    if (!file->temporary) {
        if (give_name(file, name))
            return true;
        if (errno != EEXIST || !choose_temporary_name(file) || !give_name(file, file->temporary))
            return false;
    }
    /* Network file systems report a full disk only here. */
    const int closed = close(file->fd);
    file->fd = -1;
    if (closed != 0 || rename(file->temporary, name) != 0)
        return false;
    drop_temporary_name(file);
    return true;
}

bool tu_atomic_file_commit(tu_atomic_file *file, bool durable)
{
    if (durable && fdatasync(file->fd) != 0 && errno != EINVAL)
        return tu_fail_writing(file->target);
    return tu_atomic_file_commit_as(file, file->target);
}

bool tu_atomic_file_commit_as(tu_atomic_file *file, const char *name)
{
    return put_in_place(file, name) || tu_fail_writing(file->target);
}

bool tu_make_parent_folders(const char *path)
{
    char *folder = beside(path, "");
    if (!folder)
        return false;
    if (!*folder || access(folder, F_OK) == 0)
        return true;
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return tu_fail_writing(folder);
        *slash = '/';
    }
    return true;
}
