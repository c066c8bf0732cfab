#include "io/transaction.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/interrupt.h"
#include "core/shortage.h"
#include "io/atomic_file.h"
#include "io/input.h"
#include "io/ledger.h"

/* Beyond so many files, flushing the file system once is quicker than flushing each. */
enum { MOST_SINGLE_FLUSHES = 32 };

/* The places of paths that have no entry. One that is open may be a link to a file that has. */
enum { UNCHANGED = -1, OPEN = -2 };

/* A file that was found to hold what it should. */
typedef struct {
    char *path;
    struct timespec changed;
} unchanged_file;

struct tu_transaction {
    tu_object object;
    char *folder; /* It ends in a slash. */
    struct timespec began;
    int lock;          /* -1 while it is not held. */
    tu_ledger *ledger; /* NULL before the first change. */
    tu_dict *places;   /* Of each path among the ledger's entries. */
    TU_ARRAY(unchanged_file) unchanged;
};

/* The holder of a folder's lock lists that folder too, and must not wait for itself. */
static atomic_int locks_held;

static int take_lock(const char *folder)
{
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    locks_held += lock >= 0;
    return lock;
}

static void drop_lock(int *lock)
{
    if (*lock >= 0) {
        close(*lock);
        locks_held--;
    }
    *lock = -1;
}

static const char *with_slash(const char *folder)
{
    return tu_sprintf("%s%s", folder, *folder && folder[strlen(folder) - 1] == '/' ? "" : "/");
}

bool tu_recover_folder(const char *folder)
{
    TU_SCOPE;
    folder = folder ? with_slash(folder) : NULL;
    const char *journals = folder ? tu_sprintf("%s" TU_LEDGER_FOLDER, folder) : NULL;
    if (!journals || locks_held > 0 || access(journals, F_OK) != 0)
        return journals;
    int lock = take_lock(folder);
    const bool ok = tu_ledger_recover_all(folder);
    drop_lock(&lock);
    return ok;
}

static void end(tu_transaction *self)
{
    if (self->ledger && self->lock < 0)
        self->lock = take_lock(self->folder);
    if (self->ledger)
        tu_ledger_close(self->ledger);
    tu_release(self->ledger);
    self->ledger = NULL;
    drop_lock(&self->lock);
}

static void destroy(void *object)
{
    tu_transaction *self = object;
    end(self);
    for (size_t i = 0; i < self->unchanged.count; i++)
        free(self->unchanged.items[i].path);
    free(self->unchanged.items);
    tu_release(self->places);
    free(self->folder);
}

tu_transaction *tu_transaction_new(const char *folder)
{
    folder = tu_recover_folder(folder) ? with_slash(folder) : NULL;
    tu_transaction *self = folder ? tu_object_new(sizeof *self, destroy) : NULL;
    if (!self)
        return NULL;
    self->lock = -1;
    self->places = tu_retain(tu_dict_new());
    self->folder = strdup(folder);
    clock_gettime(CLOCK_REALTIME, &self->began);
    return self->places && self->folder ? self : tu_out_of_memory(strlen(folder));
}

bool tu_transaction_lock(tu_transaction *self)
{
    TU_SCOPE;
    if (self->lock >= 0)
        return true;
    if (!tu_make_parent_folders(self->folder))
        return false;
    self->lock = take_lock(self->folder);
    return tu_ledger_recover_all(self->folder);
}

/* There are too many hidden files for a signal handler, so an interrupt takes a failure's way. */
static bool begin(tu_transaction *self)
{
    if (self->ledger)
        return true;
    TU_SCOPE;
    const bool was_locked = self->lock >= 0;
    if (!tu_transaction_lock(self))
        return false;
    tu_interrupt_defer();
    self->ledger = tu_retain(tu_ledger_start(self->folder));
    if (!was_locked)
        drop_lock(&self->lock);
    return self->ledger;
}

bool tu_transaction_make_parents(tu_transaction *self, const char *path)
{
    TU_SCOPE;
    char *folder = path && begin(self) ? tu_sprintf("%s", path) : NULL;
    char *slash = folder ? strrchr(folder, '/') : NULL;
    if (!slash || slash == folder)
        return folder;
    *slash = '\0';
    if (access(folder, F_OK) == 0)
        return true;
    return tu_transaction_make_parents(self, folder) &&
           tu_ledger_add(self->ledger, TU_ENTRY_FOLDER, folder) &&
           (mkdir(folder, 0777) == 0 || errno == EEXIST || tu_fail_writing(folder));
}

static int64_t *place_of(const tu_transaction *self, const char *path)
{
    return tu_dict_find(self->places, path, strlen(path));
}

tu_output *tu_transaction_open(tu_transaction *self, const char *path, unsigned flags)
{
    /* A file in the folder itself has no name so far, and needs no journal before it gets one. */
    const size_t length = strlen(self->folder);
    const char *name = path && strncmp(path, self->folder, length) == 0 ? path + length : path;
    const bool needs_folder = name && (strchr(name, '/') || access(self->folder, F_OK) != 0);
    if (!path ||
        (needs_folder && tu_is_plain_file(path) && !tu_transaction_make_parents(self, path)) ||
        (!place_of(self, path) && !tu_dict_put(self->places, path, strlen(path), OPEN)))
        return NULL;
    return tu_output_open(path, flags);
}

static bool add_entry(tu_transaction *self, tu_entry_kind kind, const char *path)
{
    return begin(self) && tu_ledger_add(self->ledger, kind, path) &&
           tu_dict_put(self->places, path, strlen(path), (int64_t)self->ledger->entries.count - 1);
}

static bool is_staged(const tu_transaction *self, const int64_t *place)
{
    return place && *place >= 0 && self->ledger->entries.items[*place].kind == TU_ENTRY_FILE;
}

bool tu_transaction_add(tu_transaction *self, tu_output *output)
{
    if (!output || !tu_output_is_file(output))
        return output && tu_output_commit(output);
    tu_atomic_file *file = tu_output_finish(output);
    const bool is_again = file && is_staged(self, place_of(self, file->target));
    if (!file || (!is_again && !add_entry(self, TU_ENTRY_FILE, file->target)))
        return false;
    const tu_hidden_path name =
        tu_ledger_hidden(self->ledger, (size_t)*place_of(self, file->target), TU_NEW_FILE);
    /* Replacing it would need a temporary name, which the journal does not know. */
    if (is_again)
        unlink(name.text);
    return tu_atomic_file_commit_as(file, name.text);
}

/* Zero for a file that is not there. */
static struct timespec last_change(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ctim : (struct timespec){0};
}

static bool leave_unchanged(tu_transaction *self, const char *path)
{
    if (!tu_array_push(&self->unchanged, (unchanged_file){strdup(path), last_change(path)}))
        return false;
    if (!self->unchanged.items[self->unchanged.count - 1].path)
        return tu_out_of_memory(strlen(path));
    return tu_dict_put(self->places, path, strlen(path), UNCHANGED);
}

bool tu_transaction_write(tu_transaction *self, const char *path, tu_bytes bytes)
{
    TU_SCOPE;
    if (path && !place_of(self, path) && tu_file_holds(path, bytes))
        return leave_unchanged(self, path);
    tu_output *output = tu_transaction_open(self, path, TU_OUTPUT_REPLACE_LINK);
    return output && tu_output_write(output, bytes.data, bytes.size) &&
           tu_transaction_add(self, output);
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool tu_transaction_remove(tu_transaction *self, const char *path)
{
    return !path || place_of(self, path) || !exists(path) ||
           add_entry(self, TU_ENTRY_REMOVAL, path);
}

bool tu_transaction_removes(const tu_transaction *self, const char *path)
{
    const int64_t *place = place_of(self, path);
    return place && *place >= 0 && !is_staged(self, place);
}

const char *tu_transaction_pending(const tu_transaction *self, const char *path)
{
    const int64_t *place = path ? place_of(self, path) : NULL;
    if (!is_staged(self, place))
        return path;
    return tu_sprintf("%s", tu_ledger_hidden(self->ledger, (size_t)*place, TU_NEW_FILE).text);
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A time in the future comes from a clock that is wrong, and shows nothing. */
bool tu_transaction_is_newer(const tu_transaction *self, const char *path)
{
    const struct timespec changed = path ? last_change(path) : self->began;
    struct timespec now;
    return is_later(changed, self->began) && clock_gettime(CLOCK_REALTIME, &now) == 0 &&
           !is_later(changed, now);
}

static bool check_unchanged(const tu_transaction *self)
{
    for (size_t i = 0; i < self->unchanged.count; i++) {
        const unchanged_file *file = &self->unchanged.items[i];
        const struct timespec now = last_change(file->path);
        if (*place_of(self, file->path) == UNCHANGED &&
            (is_later(now, file->changed) || is_later(file->changed, now)))
            return tu_fail_fatal("another job has changed %s in the meantime; run this one again",
                                 file->path);
    }
    return true;
}

static bool displaces_any(const tu_ledger *ledger)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const tu_ledger_entry *entry = &ledger->entries.items[i];
        if (entry->kind != TU_ENTRY_FOLDER && exists(entry->path))
            return true;
    }
    return false;
}

/* An old file may be the only copy of its data, so the new ones reach the disk before it goes. */
static bool flush_new_files(const tu_ledger *ledger)
{
    const bool are_many = ledger->entries.count > MOST_SINGLE_FLUSHES;
    struct stat flushed = {0};
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const tu_hidden_path path = tu_ledger_hidden(ledger, i, TU_NEW_FILE);
        struct stat status;
        if (stat(path.text, &status) != 0 || (flushed.st_nlink && status.st_dev == flushed.st_dev))
            continue;
        const int fd = open(path.text, O_WRONLY | O_CLOEXEC);
        const bool ok =
            (fd >= 0 && ((are_many ? syncfs : fdatasync)(fd) == 0 || errno == EINVAL)) ||
            tu_fail_writing(ledger->entries.items[i].path);
        if (fd >= 0)
            close(fd);
        if (!ok)
            return false;
        if (are_many)
            flushed = status;
    }
    return true;
}

/* With a second link, where the file system has those, the name is never missing. */
static bool set_aside(const tu_ledger *ledger, size_t index)
{
    const tu_ledger_entry *entry = &ledger->entries.items[index];
    const tu_hidden_path old = tu_ledger_hidden(ledger, index, TU_OLD_FILE);
    const bool is_replaced = entry->kind == TU_ENTRY_FILE;
    if (exists(entry->path))
        return (is_replaced && link(entry->path, old.text) == 0) ||
               rename(entry->path, old.text) == 0;
    const int fd = is_replaced ? open(tu_ledger_hidden(ledger, index, TU_NO_FILE).text,
                                      O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
                               : -1;
    return !is_replaced || (fd >= 0 && close(fd) == 0);
}

static bool apply(const tu_ledger *ledger, tu_entry_kind kind)
{
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const tu_ledger_entry *entry = &ledger->entries.items[i];
        if (entry->kind == kind &&
            (!set_aside(ledger, i) ||
             (kind == TU_ENTRY_FILE &&
              rename(tu_ledger_hidden(ledger, i, TU_NEW_FILE).text, entry->path) != 0)))
            return tu_fail_writing(entry->path);
    }
    return true;
}

/* Under another spelling, or where a.JPG and a.jpg are one name, a removal may have hit one. */
static bool check_still_there(const tu_transaction *self)
{
    for (size_t i = 0; i < self->unchanged.count; i++) {
        const char *path = self->unchanged.items[i].path;
        if (*place_of(self, path) == UNCHANGED && !exists(path))
            return tu_fail_fatal("%s has another name, which is to be removed", path);
    }
    return true;
}

/* Removals come first, for the same reason. An interrupt may be why the input ended. */
static bool apply_all(const tu_transaction *self)
{
    tu_ledger *ledger = self->ledger;
    const bool is_durable = displaces_any(ledger);
    return tu_shortage_check() && tu_interrupt_check() &&
           (!is_durable || flush_new_files(ledger)) &&
           tu_ledger_set_state(ledger, TU_LEDGER_COMMITTING, is_durable) &&
           apply(ledger, TU_ENTRY_REMOVAL) && check_still_there(self) &&
           apply(ledger, TU_ENTRY_FILE) && tu_interrupt_check() &&
           tu_ledger_set_state(ledger, TU_LEDGER_DONE, is_durable);
}

bool tu_transaction_commit(tu_transaction *self)
{
    const bool ok = (!self->ledger || tu_transaction_lock(self)) && check_unchanged(self) &&
                    (!self->ledger || apply_all(self));
    end(self);
    return ok;
}
