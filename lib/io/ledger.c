/* The file holds the state's letter, and then each entry's letter, path and a zero. Paths in the
 * folder are relative to it, so that it may be moved.
 *
 * A journal may have come with a folder from anywhere. So a file is touched only if one of the
 * journal's hidden files lies beside it. */
#include "io/ledger.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/log.h"
#include "core/random.h"
#include "core/text.h"
#include "io/atomic_file.h"
#include "io/input.h"

static void destroy(void *object)
{
    tu_ledger *ledger = object;
    for (size_t i = 0; i < ledger->entries.count; i++)
        free(ledger->entries.items[i].path);
    free(ledger->entries.items);
    free(ledger->folder);
    free(ledger->path);
    if (ledger->fd >= 0)
        close(ledger->fd);
}

static tu_ledger *new_ledger(const char *folder, const char *name)
{
    const char *path = name ? tu_sprintf("%s" TU_LEDGER_FOLDER "/%s", folder, name) : NULL;
    tu_ledger *ledger = path ? tu_object_new(sizeof *ledger, destroy) : NULL;
    if (!ledger)
        return NULL;
    ledger->fd = -1;
    ledger->state = TU_LEDGER_STAGING;
    ledger->folder = strdup(folder);
    ledger->path = strdup(path);
    return ledger->folder && ledger->path ? ledger : tu_out_of_memory(strlen(path));
}

static bool append(const tu_ledger *ledger, const char *bytes, size_t size)
{
    for (ssize_t sent = 0; size > 0; bytes += sent, size -= (size_t)sent) {
        sent = write(ledger->fd, bytes, size);
        if (sent < 0)
            return tu_fail_writing(ledger->path);
    }
    return true;
}

tu_ledger *tu_ledger_start(const char *folder)
{
    tu_ledger *ledger = new_ledger(folder, tu_sprintf("%016" PRIx64, tu_random_fresh_seed()));
    if (!ledger || !tu_make_parent_folders(ledger->path))
        return NULL;
    ledger->fd = open(ledger->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (ledger->fd >= 0)
        flock(ledger->fd, LOCK_EX);
    if (ledger->fd >= 0 ? append(ledger, &(char){TU_LEDGER_STAGING}, 1) : tu_fail_writing(folder))
        return ledger;
    tu_ledger_close(ledger);
    return NULL;
}

static bool remember(tu_ledger *ledger, tu_entry_kind kind, const char *path)
{
    if (!path || !tu_array_reserve(&ledger->entries, ledger->entries.count + 1))
        return false;
    char *copy = strdup(path);
    if (!copy)
        return tu_out_of_memory(strlen(path));
    ledger->entries.items[ledger->entries.count++] = (tu_ledger_entry){kind, copy};
    return true;
}

static const char *stored_path(const tu_ledger *ledger, const char *path)
{
    const size_t length = strlen(ledger->folder);
    if (strncmp(path, ledger->folder, length) == 0)
        return path + length + strspn(path + length, "/");
    if (*path == '/' || strcmp(ledger->folder, "./") == 0)
        return path;
    char here[sizeof(tu_hidden_path)];
    return getcwd(here, sizeof here) || tu_fail_writing(path) ? tu_sprintf("%s/%s", here, path)
                                                              : NULL;
}

bool tu_ledger_add(tu_ledger *ledger, tu_entry_kind kind, const char *path)
{
    TU_SCOPE;
    const char *stored = stored_path(ledger, path);
    const char *line = stored ? tu_sprintf("%c%s", kind, stored) : NULL;
    return line && append(ledger, line, strlen(line) + 1) && remember(ledger, kind, path);
}

static bool write_state(tu_ledger *ledger, tu_ledger_state state)
{
    if (pwrite(ledger->fd, &(char){(char)state}, 1, 0) != 1)
        return false;
    ledger->state = state;
    return true;
}

bool tu_ledger_set_state(tu_ledger *ledger, tu_ledger_state state, bool is_durable)
{
    if (!write_state(ledger, state))
        return tu_fail_writing(ledger->path);
    if (!is_durable || fdatasync(ledger->fd) == 0 || errno == EINVAL)
        return true;
    tu_fail_writing(ledger->path);
    write_state(ledger, TU_LEDGER_COMMITTING);
    return false;
}

tu_hidden_path tu_ledger_hidden(const tu_ledger *ledger, size_t index, tu_hidden_kind kind)
{
    static const char *const endings[] = {"new", "old", "none"};
    const char *path = ledger->entries.items[index].path;
    const char *slash = strrchr(path, '/');
    tu_hidden_path hidden;
    snprintf(hidden.text, sizeof hidden.text, "%.*s.tu-%.16s-%zu.%s",
             slash ? (int)(slash - path) + 1 : 0, path, strrchr(ledger->path, '/') + 1, index,
             endings[kind]);
    return hidden;
}

static bool is_gone(int result)
{
    return result == 0 || errno == ENOENT || errno == ENOTDIR;
}

static bool undo(const tu_ledger *ledger, size_t index)
{
    const char *path = ledger->entries.items[index].path;
    if (access(tu_ledger_hidden(ledger, index, TU_NO_FILE).text, F_OK) == 0)
        return is_gone(unlink(path));
    return is_gone(rename(tu_ledger_hidden(ledger, index, TU_OLD_FILE).text, path));
}

/* Whether the journals' folder went too, which shows that no other run is at work here. */
static bool remove_journal(const tu_ledger *ledger)
{
    unlink(ledger->path);
    char *slash = strrchr(ledger->path, '/');
    *slash = '\0';
    const bool is_alone = rmdir(ledger->path) == 0;
    *slash = '/';
    return is_alone;
}

bool tu_ledger_close(tu_ledger *ledger)
{
    const tu_ledger_entry *entries = ledger->entries.items;
    if (ledger->state == TU_LEDGER_COMMITTING) {
        for (size_t i = ledger->entries.count; i-- > 0;) {
            if (entries[i].kind != TU_ENTRY_FOLDER && !undo(ledger, i))
                return false;
        }
        if (!write_state(ledger, TU_LEDGER_STAGING))
            return false;
    }
    const bool is_done = ledger->state == TU_LEDGER_DONE;
    for (size_t i = 0; i < ledger->entries.count; i++) {
        for (int kind = is_done; entries[i].kind != TU_ENTRY_FOLDER && kind <= TU_NO_FILE; kind++)
            unlink(tu_ledger_hidden(ledger, i, (tu_hidden_kind)kind).text);
    }
    const bool has_spare_folders = remove_journal(ledger) && !is_done;
    for (size_t i = ledger->entries.count; has_spare_folders && i-- > 0;) {
        const char *path = entries[i].path;
        if (entries[i].kind == TU_ENTRY_FOLDER && !strstr(path, "/../"))
            rmdir(path);
    }
    return true;
}

/* An entry that was cut short has no file yet. */
static bool read_entries(tu_ledger *ledger)
{
    const tu_tensor *file = tu_read_file(ledger->path);
    if (!file || file->count == 0)
        return file;
    const char *at = file->data;
    const char *const end = at + file->count;
    ledger->state = (tu_ledger_state)*at++;
    for (const char *zero = NULL; (zero = memchr(at, 0, (size_t)(end - at))) && zero > at;
         at = zero + 1) {
        TU_SCOPE;
        const bool is_absolute = at[1] == '/' && *at != TU_ENTRY_FOLDER;
        if (!remember(ledger, (tu_entry_kind)*at,
                      tu_sprintf("%s%s", is_absolute ? "" : ledger->folder, at + 1)))
            return false;
    }
    return true;
}

static bool recover(const char *folder, const char *name)
{
    TU_SCOPE;
    tu_ledger *ledger = new_ledger(folder, name);
    if (!ledger)
        return false;
    const int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    ledger->fd = open(ledger->path, O_RDWR | flags);
    const int refusal = ledger->fd < 0 ? errno : 0;
    if (refusal)
        ledger->fd = open(ledger->path, O_RDONLY | flags);
    struct stat status;
    if (ledger->fd < 0 || fstat(ledger->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        (flock(ledger->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK))
        return true;
    if (!read_entries(ledger))
        return false;
    const tu_ledger_state state = ledger->state;
    if (!refusal && tu_ledger_close(ledger)) {
        tu_warn("%s: %s", folder,
                state == TU_LEDGER_DONE ? "the last run was killed, but had written everything"
                                        : "an unfinished run was undone, and can be run again");
        return true;
    }
    return state != TU_LEDGER_COMMITTING ||
           tu_fail("%s is unfinished, and what was there cannot be put back (%s); run the command "
                   "that wrote it again",
                   folder, strerror(refusal ? refusal : errno));
}

bool tu_ledger_recover_all(const char *folder)
{
    TU_SCOPE;
    const char *path = tu_sprintf("%s" TU_LEDGER_FOLDER, folder);
    DIR *journals = path ? opendir(path) : NULL;
    bool ok = path;
    for (const struct dirent *entry = NULL; ok && journals && (entry = readdir(journals));)
        ok = entry->d_name[0] == '.' || recover(folder, entry->d_name);
    if (journals) {
        closedir(journals);
        rmdir(path);
    }
    return ok;
}
