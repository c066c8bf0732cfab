#include "io/atomic_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "core/random.h"
#include "core/remove_tree.h"
#include "core/text.h"
#include "io/atomic_file.h"
#include "io/paths.h"

enum { MOST_AT_ONCE = 4096, AS_FOLDER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

/* The hidden folder has the new one as "new", and for a moment perhaps the old one as "old". */
struct tu_atomic_folder {
    tu_object object;
    char *path;
    char *target;
    char *hidden;
    int lock; /* On the hidden folder. */
    int fd;   /* Of the new one. */
};

static void close_descriptors(tu_atomic_folder *self)
{
    if (self->fd >= 0)
        close(self->fd);
    if (self->lock >= 0)
        close(self->lock);
    self->fd = self->lock = -1;
}

static void forget_hidden(tu_atomic_folder *self)
{
    tu_temporary_forget(self->hidden);
    free(self->hidden);
    self->hidden = NULL;
}

static bool use_hidden(tu_atomic_folder *self, const char *path)
{
    if (self->hidden)
        forget_hidden(self);
    self->hidden = strdup(path);
    if (self->hidden)
        tu_temporary_add(self->hidden);
    return self->hidden;
}

static void destroy(void *object)
{
    tu_atomic_folder *self = object;
    if (self->hidden) {
        if (!tu_remove_tree(self->hidden))
            tu_warn("%s could not be removed", self->hidden);
        forget_hidden(self);
    }
    close_descriptors(self);
    free(self->path);
    free(self->target);
}

static const char *hidden_path(const tu_atomic_folder *self, uint64_t number)
{
    return tu_join_path(tu_folder_of(self->target), tu_sprintf(".tu-%016" PRIx64 ".tmp", number));
}

/* A folder that nobody has locked is a killed run's. */
static bool lock_hidden(tu_atomic_folder *self, const char *path, bool is_fresh)
{
    struct stat held;
    struct stat named;
    self->lock = open(path, AS_FOLDER);
    if (self->lock >= 0 &&
        (flock(self->lock, LOCK_EX | LOCK_NB) == 0 || (is_fresh && errno != EWOULDBLOCK)) &&
        fstat(self->lock, &held) == 0 && lstat(path, &named) == 0 && held.st_ino == named.st_ino &&
        (is_fresh || held.st_uid == geteuid()))
        return true;
    close_descriptors(self);
    return false;
}

/* An old folder that was only set aside goes back, or else stays. */
static bool clear_remains(tu_atomic_folder *self, const char *path)
{
    const char *fresh = tu_join_path(path, "new");
    if (fresh && (renameat(self->lock, "old", AT_FDCWD, self->target) == 0 || errno == ENOENT) &&
        tu_remove_tree(fresh))
        return true;
    close_descriptors(self);
    return false;
}

/* Locks on folders may not reach other machines, so each has names of its own. */
static bool claim_hidden(tu_atomic_folder *self)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    const uint64_t first = tu_hash_string(tu_hash_string(0, host), tu_base_name(self->target));
    for (uint64_t i = 0; i < MOST_AT_ONCE; i++) {
        TU_SCOPE;
        const char *path = hidden_path(self, first + i);
        const bool is_fresh = path && mkdir(path, 0777) == 0;
        if (!path || (!is_fresh && errno != EEXIST))
            return false;
        if (lock_hidden(self, path, is_fresh) && clear_remains(self, path))
            return use_hidden(self, path);
    }
    return false;
}

static bool start(tu_atomic_folder *self)
{
    if (!claim_hidden(self) || mkdirat(self->lock, "new", 0777) != 0 ||
        (self->fd = openat(self->lock, "new", AS_FOLDER)) < 0)
        return false;
    struct stat old;
    if (stat(self->target, &old) != 0)
        return errno == ENOENT;
    if (fchown(self->fd, old.st_uid, old.st_gid) != 0)
        (void)!fchown(self->fd, (uid_t)-1, old.st_gid);
    fchmod(self->fd, old.st_mode & 07777);
    return access(self->target, W_OK) == 0;
}

tu_atomic_folder *tu_atomic_folder_new(const char *path)
{
    tu_atomic_folder *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->lock = self->fd = -1;
    self->path = strdup(path);
    self->target = realpath(path, NULL);
    if (!self->target)
        self->target = strdup(path);
    return (self->path && self->target && start(self)) || tu_fail_writing(path) ? self : NULL;
}

static int create_file(int folder, const char *name)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const int fd = openat(folder, name, flags, 0666);
    char *parent = fd < 0 && errno == ENOENT ? tu_copy_string(name, strlen(name)) : NULL;
    if (!parent)
        return fd;
    for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdirat(folder, parent, 0777) != 0 && errno != EEXIST)
            return -1;
        *slash = '/';
    }
    return openat(folder, name, flags, 0666);
}

bool tu_atomic_folder_write(const tu_atomic_folder *self, const char *name, tu_bytes bytes)
{
    if (!name)
        return false;
    const int fd = create_file(self->fd, name);
    bool ok = fd >= 0;
    for (size_t done = 0; ok && done < bytes.size;) {
        const ssize_t sent = write(fd, bytes.data + done, bytes.size - done);
        ok = sent >= 0 || errno == EINTR;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return (fd >= 0 && close(fd) == 0 && ok) || tu_fail_writing(self->path);
}

/* Without its lock, it needs a name that no other run will try. */
bool tu_atomic_folder_close(tu_atomic_folder *self)
{
    const char *path = hidden_path(self, tu_random_fresh_seed());
    if (!path || rename(self->hidden, path) != 0 || !use_hidden(self, path))
        return tu_fail_writing(self->path);
    close_descriptors(self);
    return true;
}

static bool reach_disk(const char *folder)
{
    const int fd = open(folder, AS_FOLDER);
    const bool ok = fd >= 0 && syncfs(fd) == 0;
    if (fd >= 0)
        close(fd);
    return ok;
}

/* For NFS and others that cannot exchange. No signal may remove the old folder meanwhile. */
static bool swap_in_steps(tu_atomic_folder *self, const char *fresh)
{
    const char *old = tu_join_path(self->hidden, "old");
    tu_temporary_forget(self->hidden);
    if (!old || rename(self->target, old) != 0)
        return tu_fail_writing(self->path);
    if (rename(fresh, self->target) == 0) {
        (void)!rename(old, fresh); /* Else a later run could restore what is half removed. */
        return true;
    }
    tu_fail_writing(self->path);
    if (rename(old, self->target) != 0) {
        tu_error_prefix("the old folder is now %s", old);
        forget_hidden(self);
    }
    return false;
}

static bool put_in_place(tu_atomic_folder *self, bool replaces, bool durable)
{
    const char *fresh = tu_join_path(self->hidden, "new");
    if (!fresh || rename(fresh, self->target) == 0)
        return fresh;
    if ((errno != ENOTEMPTY && errno != EEXIST) || (durable && !reach_disk(fresh)))
        return tu_fail_writing(self->path);
    return !replaces || renameat2(AT_FDCWD, fresh, AT_FDCWD, self->target, RENAME_EXCHANGE) == 0 ||
           swap_in_steps(self, fresh);
}

bool tu_atomic_folder_commit(tu_atomic_folder *self, bool durable)
{
    return put_in_place(self, true, durable);
}

bool tu_atomic_folder_offer(tu_atomic_folder *self)
{
    return put_in_place(self, false, false);
}
