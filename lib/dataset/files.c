#include "dataset/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/transaction.h"

typedef bool entry_visitor(void *context, const char *name, bool is_folder);

static bool each_entry(const char *folder, entry_visitor *visit, void *context)
{
    if (!tu_recover_folder(folder))
        return false;
    DIR *stream = opendir(folder);
    if (!stream)
        return tu_fail("%s: %s", folder, strerror(errno));
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            ok = errno == 0 || tu_fail("%s: %s", folder, strerror(errno));
            break;
        }
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "__MACOSX") == 0)
            continue;
        struct stat status;
        const bool is_folder =
            entry->d_type == DT_DIR ||
            (entry->d_type != DT_REG && fstatat(dirfd(stream), entry->d_name, &status, 0) == 0 &&
             S_ISDIR(status.st_mode));
        ok = visit(context, entry->d_name, is_folder);
    }
    closedir(stream);
    return ok;
}

static bool add_entry(void *context, const char *name, bool is_folder)
{
    tu_entries *entries = context;
    const tu_entry entry = {tu_copy_string(name, strlen(name)), is_folder};
    return entry.name && tu_array_push(entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const tu_entry *)a)->name, ((const tu_entry *)b)->name);
}

const tu_entries *tu_list_folder(const char *folder)
{
    tu_entries *entries = folder ? tu_alloc(1, sizeof *entries) : NULL;
    if (!entries || !tu_array_scoped(entries) || !each_entry(folder, add_entry, entries))
        return NULL;
    if (entries->count > 1)
        qsort(entries->items, entries->count, sizeof(tu_entry), compare_entries);
    return entries;
}

const char *tu_entry_named(const tu_entries *entries, const char *names)
{
    for (size_t i = 0; entries && i < entries->count; i++) {
        if (tu_is_any_of(entries->items[i].name, names))
            return entries->items[i].name;
    }
    return NULL;
}

const char *tu_entry_with_extension(const tu_entries *entries, const char *extensions)
{
    for (size_t i = 0; entries && i < entries->count; i++) {
        if (!entries->items[i].is_folder && tu_has_extension(entries->items[i].name, extensions))
            return entries->items[i].name;
    }
    return NULL;
}

tu_samples *tu_samples_new(void)
{
    tu_samples *samples = tu_alloc(1, sizeof *samples);
    return samples && tu_array_scoped(samples) ? samples : NULL;
}

static int compare_samples(const void *a, const void *b)
{
    const tu_sample *first = a;
    const tu_sample *second = b;
    const int order = strcmp(first->key, second->key);
    return order || !first->path || !second->path ? order : strcmp(first->path, second->path);
}

void tu_samples_sort(tu_samples *samples)
{
    if (samples->count > 1)
        qsort(samples->items, samples->count, sizeof(tu_sample), compare_samples);
}

tu_sample *tu_samples_find(const tu_samples *samples, const char *key)
{
    if (samples->count == 0)
        return NULL;
    tu_sample *found = bsearch(&(tu_sample){.key = key}, samples->items, samples->count,
                               sizeof(tu_sample), compare_samples);
    while (found && found > samples->items && strcmp(found[-1].key, key) == 0)
        found--;
    return found;
}

typedef struct {
    const char *root;
    const char *extensions;
    tu_samples *found;
} search;

/* A folder on the way down. None is entered again, which ends loops of links. */
typedef struct level {
    search *search;
    const struct level *parent;
    const char *path;
    struct stat status;
} level;

static bool descend(const level *parent, const char *path);

static bool visit_entry(void *context, const char *name, bool is_folder)
{
    const level *at = context;
    search *self = at->search;
    if (is_folder)
        return descend(at, tu_join_path(at->path, name));
    if (!tu_has_extension(name, self->extensions))
        return true;
    tu_sample sample = {.path = tu_join_path(at->path, name)};
    if (sample.path)
        sample.key = tu_without_extension(tu_path_below(self->root, sample.path), self->extensions);
    return sample.key && tu_array_push(self->found, sample);
}

static bool descend(const level *parent, const char *path)
{
    level here = {parent->search, parent, path, {0}};
    if (!path)
        return false;
    if (stat(path, &here.status) != 0)
        return tu_fail("%s: %s", path, strerror(errno));
    for (; parent; parent = parent->parent) {
        if (parent->status.st_ino == here.status.st_ino &&
            parent->status.st_dev == here.status.st_dev)
            return true;
    }
    return each_entry(path, visit_entry, &here);
}

tu_samples *tu_samples_below(const char *folder, const char *extensions, const char *except)
{
    search self = {folder, extensions, tu_samples_new()};
    level excluded = {.search = &self};
    if (except && stat(except, &excluded.status) != 0)
        return tu_fail_null("%s: %s", except, strerror(errno));
    if (!self.found || !descend(&excluded, folder))
        return NULL;
    tu_samples_sort(self.found);
    return self.found;
}

tu_samples *tu_samples_if_any(const char *folder, const char *extensions)
{
    if (!folder)
        return NULL;
    return tu_is_folder(folder) ? tu_samples_below(folder, extensions, NULL) : tu_samples_new();
}

typedef struct {
    uint64_t device;
    uint64_t inode;
} file_identity;

static bool identify(const char *path, file_identity *identity)
{
    struct stat status;
    if (!path || lstat(path, &status) != 0 ||
        (S_ISLNK(status.st_mode) && tu_is_folder(path) && stat(path, &status) != 0))
        return false;
    *identity = (file_identity){(uint64_t)status.st_dev, (uint64_t)status.st_ino};
    return true;
}

tu_file_set *tu_file_set_new(void)
{
    tu_file_set *set = tu_alloc(1, sizeof *set);
    if (set)
        set->identities = tu_dict_new();
    return set && set->identities && tu_array_scoped(&set->paths) ? set : NULL;
}

bool tu_file_set_add(tu_file_set *set, const char *path)
{
    file_identity identity;
    return !identify(path, &identity) ||
           tu_dict_find(set->identities, &identity, sizeof identity) ||
           (tu_dict_put(set->identities, &identity, sizeof identity, 0) &&
            tu_array_push(&set->paths, path));
}

bool tu_file_set_has(const tu_file_set *set, const char *path)
{
    file_identity identity;
    return identify(path, &identity) && tu_dict_find(set->identities, &identity, sizeof identity);
}
