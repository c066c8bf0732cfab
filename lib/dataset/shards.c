#include "dataset/shards.h"

#include <inttypes.h>
#include <string.h>

#include "core/log.h"
#include "dataset/paths.h"
#include "format/atomic_file.h"

enum { DIGITS = 5 };

static void release_output(void *state)
{
    tu_shards *shards = state;
    if (shards->output)
        tu_output_abandon(shards->output, TU_BINARY_MARK);
    tu_release(shards->output);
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
    return tu_defer(release_output, shards) ? shards : NULL;
}

const char *tu_shard_path(const tu_shards *shards, int64_t number)
{
    /* With a precision of 0, the number 0 has no digits. */
    return tu_sprintf("%s%.*" PRId64 "%s", shards->prefix, shards->digits, number, shards->suffix);
}

bool tu_shards_begin(tu_shards *shards)
{
    const char *path = tu_shard_path(shards, shards->files++);
    if (!path || !tu_make_parent_folders(path))
        return false;
    const char *dot = strrchr(path, '.');
    shards->samples = 0;
    const unsigned gzip = dot && tu_is_any_of(dot, ".gz|.tgz") ? TU_OUTPUT_GZIP : 0;
    shards->output = tu_retain(tu_output_open(path, gzip | TU_OUTPUT_HOLD_BACK));
    return shards->output;
}

bool tu_shards_commit(tu_shards *shards)
{
    const bool ok = tu_output_commit(shards->output);
    tu_release(shards->output);
    shards->output = NULL;
    return ok;
}

void tu_shards_check_leftovers(const tu_shards *shards)
{
    const char *next = shards->digits ? tu_shard_path(shards, shards->files) : NULL;
    if (tu_is_file(next))
        tu_warn("%s and any after it are left from before, and would be read too", next);
}
