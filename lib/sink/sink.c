#include "sink/sink.h"

#include <string.h>
#include <unistd.h>

#include "core/hash.h"
#include "core/space.h"
#include "core/stored.h"
#include "format/image/frames.h"
#include "format/raw.h"
#include "format/registry.h"
#include "format/text/table.h"
#include "io/atomic_file.h"
#include "io/path_pattern.h"
#include "io/paths.h"
#include "io/transaction.h"
#include "sink/folder.h"
#include "sink/replacing.h"
#include "sink/stacker.h"

struct tu_sink {
    tu_object object;
    tu_sink_options options;
    const tu_format *format;
    unsigned flags;
    bool is_pattern;
    tu_output *output;       /* With a pattern, only while a record is being written. */
    tu_folder_sink *folders; /* In its place, for Zarr. */
    tu_stacker *stacker;
    tu_table *table; /* NULL unless it is CSV or TSV with a header. */
    tu_dict *paths;  /* Those written, where two records could share one. */
    tu_transaction *replacements;
    bool must_wait; /* True of the file that is being written. */
    int64_t records;
};

static void destroy(void *object)
{
    tu_sink *sink = object;
    tu_release(sink->stacker);
    tu_release(sink->table);
    tu_release(sink->output);
    tu_release(sink->folders);
    tu_release(sink->paths);
    tu_release(sink->replacements);
}

/* Takes a format's name or a path, either of which may end in .gz. */
static bool use_format_of(tu_sink *sink, const char *text, bool is_path)
{
    char *name = tu_sprintf("%s", text);
    if (!name)
        return false;
    char *dot = strrchr(name, '.');
    if (dot && strcasecmp(dot, ".gz") == 0) {
        sink->flags |= TU_OUTPUT_GZIP;
        *dot = '\0';
    }
    /* The longest ending that names one counts: ome.tif before tif. */
    sink->format = is_path ? NULL : tu_format_named(name);
    for (dot = strchr(name, '.'); dot && !sink->format; dot = strchr(dot + 1, '.'))
        sink->format = tu_format_named(dot + 1);
    return true;
}

static bool refuse_extension(tu_sink *sink, const char *path)
{
    const char *colon = strrchr(path, ':');
    const char *file = colon ? tu_copy_string(path, (size_t)(colon - path)) : NULL;
    if (file && use_format_of(sink, file, true) && sink->format)
        return tu_fail_usage("'%s': FILE:NAME is only for reading; to add a field to a file, pipe "
                             "it into tfield --add NAME=- FILE -o FILE",
                             path);
    return tu_fail_usage("the extension of '%s' names no format; use --format, or one of %s", path,
                         tu_format_names());
}

static bool choose_format(tu_sink *sink)
{
    const tu_sink_options *options = &sink->options;
    /* Even with --format, the path says whether to compress. */
    if (options->path && !use_format_of(sink, options->path, true))
        return false;
    if (options->format ? tu_is_any_of(options->format, "onnx")
                        : options->path && tu_has_extension(options->path, "onnx"))
        return tu_fail_usage("an .onnx file needs a graph; write the weights as .safetensors, and "
                             "then run tnet MODEL -p WEIGHTS --save OUT.onnx");
    if (options->format) {
        if (!use_format_of(sink, options->format, false))
            return false;
        return sink->format || tu_fail_usage("unknown format '%s'; the formats are %s",
                                             options->format, tu_format_names());
    }
    if (!sink->format && tu_names_store(options->path))
        sink->format = &tu_zarr_format;
    if (!sink->format && options->path && tu_is_plain_file(options->path))
        return refuse_extension(sink, options->path);
    if (!sink->format)
        sink->format = &tu_stream_format;
    return true;
}

static bool start_stacking(tu_sink *sink)
{
    const char *path = sink->options.path;
    tu_release(sink->stacker);
    sink->stacker = tu_retain(tu_stacker_new(
        sink->format, sink->output, sink->folders || tu_is_plain_file(path) ? path : NULL));
    return sink->stacker;
}

/* Before anything has been written. */
static bool use_header(tu_sink *sink)
{
    if (!tu_table_format(sink->format))
        return tu_fail_usage("--header is for CSV and TSV; add --format csv, or -o FILE.csv");
    sink->format = tu_table_format(sink->format);
    sink->table = tu_retain(tu_table_new(sink->format));
    return sink->table && (!sink->stacker || start_stacking(sink));
}

static bool open_output(tu_sink *sink)
{
    const tu_sink_options *options = &sink->options;
    if (sink->folders)
        return !options->stack || start_stacking(sink);
    sink->output = tu_retain(tu_output_open(options->path, sink->flags));
    if (!sink->output)
        return false;
    if (tu_output_is_terminal(sink->output) && !options->format && !options->header)
        sink->format = &tu_summary_format;
    if (tu_output_is_terminal(sink->output) &&
        (sink->format == &tu_summary_format || tu_table_format(sink->format)))
        tu_output_hide_controls(sink->output);
    return !options->stack || start_stacking(sink);
}

static bool is_text(const tu_format *format)
{
    return format->holds_many && format != &tu_stream_format && format != &tu_raw_format;
}

bool tu_sink_has_pattern(const tu_sink_options *options)
{
    return options->path && !options->is_literal && tu_is_path_pattern(options->path);
}

bool tu_sink_settle_path(tu_sink_options *options)
{
    if (!options->path || options->is_literal || tu_is_path_pattern(options->path))
        return true;
    options->is_literal = true;
    options->path = tu_literal_path(options->path);
    return options->path;
}

static bool open_pattern(tu_sink *sink)
{
    const char *pattern = sink->options.path;
    tu_words fields;
    bool has_number = false;
    if (!tu_pattern_fields(pattern, &fields, &has_number))
        return false;
    if (sink->options.stack)
        return tu_fail_usage("--stack makes one file, so -o cannot hold {n} or a {field}");
    sink->replacements = tu_retain(tu_transaction_new(tu_pattern_folder(pattern)));
    return sink->replacements && (fields.count == 0 || (sink->paths = tu_retain(tu_dict_new())));
}

static bool open_folders(tu_sink *sink)
{
    if (sink->format != &tu_zarr_format)
        return !tu_sink_has_zarr_options(&sink->options) ||
               tu_fail_usage("--at, --whole and --chunks are for Zarr; add -o NAME.zarr");
    if (sink->flags & TU_OUTPUT_GZIP)
        return tu_fail_usage("a Zarr store is a folder of compressed chunks, so it takes no .gz");
    sink->folders = tu_retain(tu_folder_sink_new(&sink->options));
    return sink->folders;
}

tu_sink *tu_sink_open(const tu_sink_options *options)
{
    tu_sink *sink = tu_object_new(sizeof *sink, destroy);
    if (!sink)
        return NULL;
    sink->options = *options;
    sink->is_pattern = tu_sink_has_pattern(options);
    if (!tu_sink_settle_path(&sink->options) || !choose_format(sink) ||
        (options->header && !use_header(sink)) || !open_folders(sink))
        return NULL;
    if (options->stack && tu_is_sound_format(sink->format))
        return tu_fail_usage_null(
            "a sound file holds one sound, and has no axis for --stack; write .npz, "
            "or a file for each with {key} or {n}");
    if (!is_text(sink->format) && !options->unbuffered)
        sink->flags |= TU_OUTPUT_HOLD_BACK;
    if (options->durable)
        sink->flags |= TU_OUTPUT_DURABLE;
    return (sink->is_pattern ? open_pattern(sink) : open_output(sink)) ? sink : NULL;
}

const tu_format *tu_sink_format(const tu_sink *sink)
{
    return sink->format;
}

/* A region leaves the store's axes as they are. */
static bool write_store(const tu_sink *sink, const char *path, const tu_record *record,
                        bool must_wait)
{
    return (sink->options.at || tu_check_space_kept(sink->format, path, record)) &&
           tu_folder_sink_write(sink->folders, path, record, must_wait);
}

static bool write_at(tu_sink *sink, const char *path, const tu_record *record)
{
    if (sink->folders)
        return write_store(sink, path, record, sink->must_wait);
    sink->output = tu_retain(tu_output_open(path, sink->flags));
    return sink->output && tu_write_replacing(sink->format, sink->output, path, record);
}

static bool start_file(tu_sink *sink, const tu_record *record)
{
    const tu_sink_options *options = &sink->options;
    const char *path = tu_path_for_record(options->path, record, sink->records);
    if (!path || (options->check_path && !options->check_path(options->context, path, record)))
        return false;
    /* Any file that is there may be the input of an earlier stage. A coprocess cannot wait. */
    sink->must_wait =
        access(path, F_OK) == 0 && (!options->unbuffered || tu_is_own_input(path, record));
    if (sink->paths && tu_dict_find(sink->paths, path, strlen(path))) {
        /* Were this record skipped, it would be lost with its input. */
        tu_error_set(tu_is_own_input(path, record) ? TU_ERROR_FATAL : TU_ERROR_DATA,
                     "an earlier record went to %s too; add {n} to the path", path);
        return false;
    }
    /* A record that the format refuses does not use up its path. */
    return tu_make_parent_folders(path) && write_at(sink, path, record) &&
           (!sink->paths || tu_dict_put(sink->paths, path, strlen(path), 0));
}

static bool end_file(const tu_sink *sink)
{
    return sink->must_wait ? tu_transaction_add(sink->replacements, sink->output)
                           : tu_output_commit(sink->output);
}

static bool write_own_file(tu_sink *sink, const tu_record *record)
{
    const bool ok = start_file(sink, record) && (sink->folders || end_file(sink));
    tu_release(sink->output);
    sink->output = NULL;
    return ok;
}

static bool write_next(tu_sink *sink, const tu_record *record)
{
    const char *path = sink->options.path;
    if (sink->folders)
        return write_store(sink, path, record, true);
    if (sink->table)
        return (sink->records > 0 || tu_check_replacing(sink->format, path, record)) &&
               tu_table_write(sink->table, sink->output, record);
    return sink->records == 0 ? tu_write_replacing(sink->format, sink->output, path, record)
                              : sink->format->write(sink->output, record);
}

static bool write_shared_file(tu_sink *sink, const tu_record *record)
{
    if (sink->records > 0 && !sink->format->holds_many &&
        !tu_takes_frames(sink->format, sink->options.path))
        return tu_fail_usage("%s holds one record, and this is a second; use --stack, a path with "
                             "{key} or {n}, or .npys",
                             sink->options.path ? sink->options.path : sink->options.format);
    if (!write_next(sink, record))
        return false;
    if (sink->output && (sink->options.unbuffered || sink->format == &tu_summary_format))
        return tu_output_flush(sink->output);
    /* Were the first record kept in the buffer, a kill would leave a valid, empty stream. */
    return sink->records > 0 || tu_sink_flush(sink);
}

/* The first record decides whether a table has a header. */
static const tu_record *suit_table(tu_sink *sink, const tu_record *record)
{
    const bool is_open = sink->records == 0 && !sink->table && tu_table_format(sink->format);
    if (is_open && tu_needs_header(record) && !use_header(sink))
        return NULL;
    return sink->table ? tu_table_without_pictures(sink->table, record) : record;
}

/* These formats have no place for the axes of a tensor. */
static const tu_record *suit_axes(const tu_sink *sink, const tu_record *record)
{
    const bool drops = sink->format == &tu_safetensors_format || tu_table_format(sink->format);
    const tu_field *described =
        drops && tu_is_space_field(record, "layout") ? tu_described_field(record) : NULL;
    for (size_t i = 0; described && i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->is_result && tu_is_space_field(record, field->name))
            return record;
    }
    return described ? tu_record_without_space(record) : record;
}

/* Of the stored tensors, a format for one reads only that. */
static const tu_record *settled_for(const tu_sink *sink, const tu_record *record)
{
    if (!record || !tu_record_has_stored(record) ||
        (!sink->table && (sink->stacker || sink->format->takes_stored)))
        return record;
    const tu_tensor *result =
        sink->format->holds_all_fields || sink->table ? NULL : tu_record_result(record);
    tu_record *copy = tu_record_copy(record);
    for (size_t i = 0; copy && i < copy->fields.count; i++) {
        tu_tensor **held = &copy->fields.items[i].tensor;
        if (tu_is_stored(*held) && (!result || *held == result) && !tu_settle_held(held))
            return NULL;
    }
    return copy;
}

bool tu_sink_write(tu_sink *sink, const tu_record *record)
{
    record = suit_axes(sink, record);
    record = record ? settled_for(sink, suit_table(sink, record)) : NULL;
    if (!record)
        return false;
    if (sink->stacker && sink->records == 0 &&
        !tu_check_replacing(sink->format, sink->options.path, record))
        return false;
    const bool ok = sink->stacker      ? tu_stacker_add(sink->stacker, record)
                    : sink->is_pattern ? write_own_file(sink, record)
                                       : write_shared_file(sink, record);
    sink->records += ok;
    return ok;
}

bool tu_sink_flush(tu_sink *sink)
{
    return !sink->output || tu_output_can_seek(sink->output) || tu_output_flush(sink->output);
}

bool tu_sink_commit(tu_sink *sink)
{
    if (sink->is_pattern)
        return sink->folders ? tu_folder_sink_commit(sink->folders)
                             : tu_transaction_commit(sink->replacements);
    if (sink->records == 0 && (sink->stacker || !sink->format->holds_many))
        return tu_fail("there is no record to write to %s",
                       sink->options.path ? sink->options.path : "standard output");
    tu_record *stacked = NULL;
    if (sink->folders)
        return (!sink->stacker ||
                (tu_stacker_finish(sink->stacker, &stacked) && write_next(sink, stacked))) &&
               tu_folder_sink_commit(sink->folders);
    if (sink->stacker && !(tu_stacker_finish(sink->stacker, &stacked) &&
                           (!stacked || sink->format->write(sink->output, stacked))))
        return false;
    return (!sink->table || tu_table_finish(sink->table, sink->output)) &&
           tu_output_commit(sink->output);
}

void tu_sink_abandon(tu_sink *sink)
{
    const tu_error cause = *tu_last_error();
    if (sink->output)
        tu_output_abandon(sink->output, is_text(sink->format) ? TU_TEXT_MARK : TU_BINARY_MARK);
    *tu_last_error() = cause;
}

tu_failure_mark tu_sink_standard_mark(const tu_sink_options *options)
{
    if (!tu_is_standard_output(options->path))
        return TU_NO_MARK;
    const tu_format *format = options->format ? tu_format_named(options->format) : NULL;
    return format && is_text(format) ? TU_TEXT_MARK : TU_BINARY_MARK;
}

bool tu_write_record(const tu_sink_options *options, const tu_record *record)
{
    TU_SCOPE;
    tu_sink *sink = record ? tu_sink_open(options) : NULL;
    return sink && tu_sink_write(sink, record) && tu_sink_commit(sink);
}
