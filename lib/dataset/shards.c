#include "dataset/shards.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "core/log.h"
#include "dataset/paths.h"
#include "format/atomic_file.h"

enum { DIGITS = 5 };

typedef struct {
    char text[PATH_MAX + sizeof "..new"];
} hidden_path;

/* It is the same in every run, so that the next takes over what one that was killed has left. */
static hidden_path hide(const char *path)
{
    hidden_path hidden;
    const char *name = tu_base_name(path);
    snprintf(hidden.text, sizeof hidden.text, "%.*s.%s.new", (int)(name - path), path, name);
    return hidden;
}

static void forget_waiting(tu_shards *shards)
{
    while (shards->waiting.count > 0)
        free(shards->waiting.items[--shards->waiting.count]);
}

static void release_files(void *state)
{
    tu_shards *shards = state;
    if (shards->output)
        tu_output_abandon(shards->output, TU_BINARY_MARK);
    tu_release(shards->output);
    for (size_t i = 0; i < shards->waiting.count; i++)
        unlink(hide(shards->waiting.items[i]).text);
    forget_waiting(shards);
}

static bool name_files(tu_shards *shards, const tu_write_options *options, const char *extensions)
{
    const char *path = options->path;
    const char *number = strstr(path, "{n}");
    const char *split = options->split;
    shards->is_folder = tu_is_folder(path) ||
                        (!number && tu_is_plain_file(path) && !tu_has_extension(path, extensions));
    if (shards->is_folder) {
        shards->prefix = tu_join_path(path, tu_sprintf("%s-", split ? split : "data"));
        shards->suffix = tu_sprintf(".%.*s", (int)strcspn(extensions, "|"), extensions);
        shards->digits = DIGITS;
        return true;
    }
    if (!tu_is_plain_file(path) && (split || options->per_file))
        return tu_fail_usage("--split and --per-file make several files, which %s cannot be", path);
    const char *stem = number ? tu_copy_string(path, (size_t)(number - path))
                              : tu_without_extension(path, extensions);
    if (!stem)
        return false;
    shards->digits = number ? 1 : options->per_file ? DIGITS : 0;
    shards->suffix = number ? number + strlen("{n}") : path + strlen(stem);
    shards->prefix = number ? tu_sprintf("%s%s%s", stem, split ? split : "", split ? "-" : "")
                            : tu_sprintf("%s%s%s%s", stem, split ? "-" : "", split ? split : "",
                                         shards->digits ? "-" : "");
    return true;
}

tu_shards *tu_shards_new(const tu_write_options *options, const char *extensions)
{
    tu_shards *shards = tu_alloc(1, sizeof *shards);
    if (!shards || !name_files(shards, options, extensions) || !shards->prefix || !shards->suffix)
        return NULL;
    shards->per_file = options->per_file ? options->per_file : -1;
    return tu_array_scoped(&shards->waiting) && tu_defer(release_files, shards) ? shards : NULL;
}

const char *tu_shard_path(const tu_shards *shards, int64_t number)
{
    /* With a precision of 0, the number 0 has no digits. */
    return tu_sprintf("%s%.*" PRId64 "%s", shards->prefix, shards->digits, number, shards->suffix);
}

bool tu_shards_include(const tu_shards *shards, const char *name)
{
    const char *prefix = tu_base_name(shards->prefix);
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    name += strlen(prefix);
    const size_t digits = shards->digits ? strspn(name, "0123456789") : 0;
    return digits >= (size_t)shards->digits && strcmp(name + digits, shards->suffix) == 0;
}

/* Gives the path to write meanwhile. There may be too many such files to keep them open, or to
 * list them for the signal handler, so an interrupt must take the way of a failure. */
static const char *keep_waiting(tu_shards *shards, const char *path)
{
    tu_atomic_file *empty = tu_atomic_file_new(path, true);
    if (!empty || !tu_array_reserve(&shards->waiting, shards->waiting.count + 1))
        return NULL;
    char *hidden = strdup(hide(empty->target).text);
    if (!hidden)
        return tu_out_of_memory(strlen(path));
    tu_interrupt_defer();
    shards->waiting.items[shards->waiting.count++] = empty->target;
    /* It has the old file's permissions, and hands them on to the one that replaces it. */
    empty->target = hidden;
    return tu_atomic_file_commit(empty, false) ? hidden : NULL;
}

bool tu_shards_begin(tu_shards *shards)
{
    const char *path = tu_shard_path(shards, shards->files++);
    if (!path || !tu_make_parent_folders(path))
        return false;
    const char *dot = strrchr(path, '.');
    shards->samples = 0;
    const unsigned gzip = dot && tu_is_any_of(dot, ".gz|.tgz") ? TU_OUTPUT_GZIP : 0;
    /* The old file may be an input, whose samples will then exist nowhere else. */
    const unsigned durable = shards->waiting.count > 0 || tu_is_file(path) ? TU_OUTPUT_DURABLE : 0;
    if (shards->per_file > 0 && durable && tu_is_plain_file(path))
        path = keep_waiting(shards, path);
    shards->output =
        path ? tu_retain(tu_output_open(path, gzip | durable | TU_OUTPUT_HOLD_BACK)) : NULL;
    return shards->output;
}

bool tu_shards_commit(tu_shards *shards)
{
    const bool ok = tu_output_commit(shards->output);
    tu_release(shards->output);
    shards->output = NULL;
    return ok;
}

static bool put_in_place(const char *path)
{
    const hidden_path hidden = hide(path);
    return rename(hidden.text, path) == 0 || tu_fail_writing(path) ||
           tu_fail_in("%s and those after it are kept", hidden.text);
}

bool tu_shards_finish(tu_shards *shards)
{
    const char *next = shards->digits ? tu_shard_path(shards, shards->files) : "";
    /* An interrupt may be why the input ended. */
    if (!next || !tu_interrupt_check())
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < shards->waiting.count; i++)
        ok = put_in_place(shards->waiting.items[i]);
    /* Once an old file has gone, the hidden ones may be the only copy of its samples. */
    forget_waiting(shards);
    if (ok && tu_is_file(next))
        tu_warn("%s and any after it are left from before, and would be read too", next);
    return ok;
}
