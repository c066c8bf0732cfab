#include "dataset/write/shards.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/read/parts.h"
#include "dataset/tar/tar.h"
#include "dataset/tfrecord/tfrecord.h"
#include "dataset/write/placing.h"

enum { DIGITS = 5 };

static void destroy(void *object)
{
    tu_shards *shards = object;
    if (shards->output)
        tu_output_abandon(shards->output, TU_BINARY_MARK);
    tu_release(shards->output);
    free(shards->prefix);
    free(shards->suffix);
}

/* Another job may make the folder at any moment, so that is looked for last. */
bool tu_is_shard_folder(const char *path, const tu_writer_kind *kind)
{
    return (!strstr(path, "{n}") && tu_is_plain_file(path) &&
            !tu_has_extension(path, kind->extensions)) ||
           tu_is_folder(path);
}

bool tu_shards_check(const tu_writer *writer)
{
    const tu_write_options *options = writer->options;
    return writer->transaction || (!options->split && !options->per_file) ||
           tu_fail_usage("--split and --per-file make several files, which %s cannot be",
                         options->path);
}

static bool set_names(tu_shards *shards, const char *prefix, const char *suffix)
{
    if (!prefix || !suffix)
        return false;
    shards->prefix = strdup(prefix);
    shards->suffix = strdup(suffix);
    return (shards->prefix && shards->suffix) || tu_out_of_memory(strlen(prefix));
}

static bool name_files(tu_shards *shards, const char *part)
{
    const tu_write_options *options = shards->writer->options;
    const char *extensions = shards->writer->kind->extensions;
    const char *path = options->path;
    const char *number = strstr(path, "{n}");
    const char *dash = *part ? "-" : "";
    if (shards->writer->is_folder) {
        shards->digits = DIGITS;
        return set_names(shards, tu_join_path(path, tu_sprintf("%s-", *part ? part : "data")),
                         tu_sprintf(".%.*s", (int)strcspn(extensions, "|"), extensions));
    }
    shards->digits = number ? 1 : options->per_file ? DIGITS : 0;
    if (number)
        return set_names(shards, tu_sprintf("%.*s%s%s", (int)(number - path), path, part, dash),
                         number + strlen("{n}"));
    const char *stem = tu_without_extension(path, extensions);
    return stem &&
           set_names(shards, tu_sprintf("%s%s%s%s", stem, dash, part, shards->digits ? "-" : ""),
                     path + strlen(stem));
}

static tu_shards *named_series(const tu_writer *writer, const char *part)
{
    tu_shards *shards = tu_object_new(sizeof *shards, destroy);
    if (shards)
        shards->writer = writer;
    return shards && name_files(shards, part) ? shards : NULL;
}

const char *tu_shard_path(const tu_shards *shards, int64_t number)
{
    /* With a precision of 0, the number 0 has no digits. */
    return tu_sprintf("%s%.*" PRId64 "%s", shards->prefix, shards->digits, number, shards->suffix);
}

/* The number of a file of the series, by its name; else -1. */
static int64_t number_of(const tu_shards *shards, const char *name)
{
    const char *prefix = tu_base_name(shards->prefix);
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return -1;
    name += strlen(prefix);
    const size_t digits = shards->digits ? strspn(name, "0123456789") : 0;
    const bool is_padded_otherwise = digits > (size_t)shards->digits && *name == '0';
    if (digits < (size_t)shards->digits || is_padded_otherwise ||
        strcmp(name + digits, shards->suffix) != 0)
        return -1;
    return digits ? strtoll(name, NULL, 10) : 0;
}

bool tu_shards_replace(const tu_shards *shards, const char *name)
{
    return number_of(shards, name) >= shards->first;
}

bool tu_adds_shards(const tu_writer *writer)
{
    return writer->options->adds ||
           (writer->portion == TU_REST_OF_DATASET && !writer->options->replaces);
}

static bool has_file(const tu_shards *shards, int64_t number)
{
    TU_SCOPE;
    return shards->writer->transaction && (shards->digits || number == 0) &&
           tu_is_file(tu_shard_path(shards, number));
}

tu_shards *tu_shards_new(const tu_writer *writer, const char *part)
{
    tu_shards *shards = named_series(writer, part);
    while (shards && tu_adds_shards(writer) && has_file(shards, shards->first))
        shards->first++;
    if (shards && shards->first > 0 && !shards->digits) {
        tu_error_set(TU_ERROR_FATAL,
                     "%s exists already, and one file cannot be added to; write to a folder, or "
                     "say --replace",
                     tu_shard_path(shards, 0));
        return NULL;
    }
    if (shards)
        shards->next = shards->first;
    return shards;
}

bool tu_shards_exist(const tu_writer *writer)
{
    const char *split = writer->options->split;
    const tu_shards *shards = named_series(writer, split ? split : "");
    return !shards || has_file(shards, 0);
}

const tu_samples *tu_old_shards(const tu_writer *writer)
{
    static const tu_read_options all = {0};
    const char *path = writer->options->path;
    tu_dataset old = {.options = &all,
                      .source = path,
                      .entries = tu_list_folder(path),
                      .parts = tu_classes_new(),
                      .samples = tu_samples_new()};
    const bool ok =
        old.entries && old.parts && old.samples &&
        tu_dataset_list_shards(&old, writer->kind == &tu_tar_writer ? tu_is_tar_name
                                                                    : tu_is_tfrecord_name);
    return ok ? old.samples : NULL;
}

bool tu_shards_survey(const tu_writer *writer, tu_old_layout *old)
{
    const tu_samples *files = tu_old_shards(writer);
    for (size_t i = 0; files && i < files->count; i++) {
        const tu_sample *file = &files->items[i];
        if (strchr(file->key, '/'))
            return tu_fail_fatal("%s would be hidden by shards outside its folder; write to "
                                 "another folder",
                                 file->path);
        const tu_shards *own = named_series(writer, file->split ? file->split : "");
        if (!own || (file->split && tu_classes_intern(old->parts, file->split) < 0))
            return false;
        if (number_of(own, tu_base_name(file->path)) >= 0)
            old->is_flat |= !file->split;
        else if (!file->split || tu_role_of_part(file->split) == TU_NO_PART)
            old->stranger = file->path;
    }
    return files;
}

bool tu_shards_begin(tu_shards *shards)
{
    tu_transaction *transaction = shards->writer->transaction;
    const char *path = tu_shard_path(shards, shards->next++);
    const char *dot = path ? strrchr(path, '.') : NULL;
    const unsigned flags =
        TU_OUTPUT_HOLD_BACK | (dot && tu_is_any_of(dot, ".gz|.tgz") ? TU_OUTPUT_GZIP : 0);
    shards->samples = 0;
    shards->output = path ? tu_retain(transaction ? tu_transaction_open(transaction, path, flags)
                                                  : tu_output_open(path, flags))
                          : NULL;
    return shards->output;
}

bool tu_shards_end(tu_shards *shards)
{
    tu_transaction *transaction = shards->writer->transaction;
    const bool ok = transaction ? tu_transaction_add(transaction, shards->output)
                                : tu_output_commit(shards->output);
    tu_release(shards->output);
    shards->output = NULL;
    return ok;
}

static bool displace(const tu_writer *writer, const char *path)
{
    if (tu_transaction_is_newer(writer->transaction, path))
        return tu_fail_fatal("another job has written %s in the meantime; give each job its own "
                             "PATH or --split",
                             path);
    return path && tu_transaction_remove(writer->transaction, path);
}

bool tu_is_dissolved_shard(const tu_writer *writer, const tu_sample *file)
{
    if (writer->options->split || tu_writes_part(writer, file->split ? file->split : ""))
        return false;
    return file->split ? tu_divides(writer) && tu_file_set_has(writer->homes, file->path)
                       : tu_may_dissolve_parts(writer);
}

static bool remove_replaced(const tu_shards *shards, const char *part)
{
    const tu_writer *writer = shards->writer;
    for (int64_t i = shards->first; i < shards->next || has_file(shards, i); i++) {
        TU_SCOPE;
        if (has_file(shards, i) && !displace(writer, tu_shard_path(shards, i)))
            return false;
    }
    if (!writer->is_folder || tu_adds_shards(writer))
        return true;
    const tu_samples *files = tu_old_shards(writer);
    for (size_t i = 0; files && i < files->count; i++) {
        const tu_sample *file = &files->items[i];
        const bool is_own = tu_shards_replace(shards, tu_base_name(file->path)) ||
                            (file->split && strcmp(file->split, part) == 0);
        if ((is_own || writer->options->replaces || tu_is_dissolved_shard(writer, file)) &&
            !displace(writer, file->path))
            return false;
    }
    return files;
}

bool tu_shards_finish(tu_writer *writer,
                      const tu_shards *(*end_part)(tu_writer *writer, int64_t part))
{
    const int64_t count = (int64_t)writer->parts->list.count;
    const tu_shards **series = tu_alloc((size_t)count, sizeof(const tu_shards *));
    for (int64_t part = 0; series && part < count; part++) {
        series[part] = end_part(writer, part);
        if (!series[part])
            return false;
    }
    for (int64_t part = 0; series && part < count; part++) {
        if (!remove_replaced(series[part], tu_part_name(writer, part)))
            return false;
    }
    return series;
}
