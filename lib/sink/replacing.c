#include "sink/replacing.h"

#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/space.h"
#include "format/image/tiff_write.h"
#include "format/npy/npy.h"
#include "format/reader.h"
#include "format/registry.h"
#include "format/text/csv.h"
#include "format/text/table.h"
#include "io/atomic_file.h"
#include "syntax/csv.h"

bool tu_is_own_input(const char *path, const tu_record *record)
{
    return tu_is_same_path(record->from.file ? tu_file_of(record->from.file) : "/dev/stdin", path);
}

/* A file that cannot be read is replaced like any other. */
static tu_reader *open_old(const tu_format *format, const char *path, const tu_record *record)
{
    const bool drops_fields =
        (!format->holds_all_fields || tu_table_format(format)) && !record->is_bare;
    return drops_fields && tu_is_plain_file(path) && access(path, R_OK) == 0 &&
                   (format == &tu_npy_format || tu_is_own_input(path, record))
               ? tu_reader_open(path, NULL)
               : NULL;
}

/* After a pipe, only the fields' names tell where the record came from. */
static const tu_npy_header *table_behind(tu_reader *old, const tu_record *record)
{
    const tu_npy_header *header = old->format == &tu_stream_format ? tu_npy_read_header(old) : NULL;
    if (!header || !header->is_structured)
        return NULL;
    for (size_t i = 0; i < header->fields.count; i++) {
        if (tu_record_get(record, header->fields.items[i].name))
            return header;
    }
    return tu_is_own_input(old->file, record) ? header : NULL;
}

static bool check_fields(const tu_format *format, const char *path, const tu_record *record)
{
    tu_reader *old = record->fields.count > 1 ? open_old(format, path, record) : NULL;
    return !old || !old->format->holds_all_fields ||
           !(tu_is_own_input(path, record) || table_behind(old, record)) ||
           tu_fail_usage("%s would lose all its fields but one; write to another file, or choose "
                         "one with tfield --get NAME",
                         path);
}

/* It cannot be kept, as it may no longer be true of the columns. */
static bool check_heading(const tu_format *format, const char *path, const tu_record *record)
{
    return !tu_table_format(format) || !tu_is_plain_file(path) || !tu_is_own_input(path, record) ||
           !tu_csv_has_heading(tu_read_file(path)) ||
           tu_fail_usage("%s would lose its header; write to another file", path);
}

static bool only_scales(const tu_space *space)
{
    for (int i = 0; i < 12; i++) {
        if (i / 4 != i % 4 ? space->affine[i / 4][i % 4] != 0 : space->affine[i / 4][i % 4] <= 0)
            return false;
    }
    return true;
}

/* Whether the format makes up such a field for a record without it, as for an earlier output. */
static bool may_be_made_up(const tu_format *format, const tu_space *old, const char *field)
{
    if (format != &tu_nifti_format)
        return strcmp(field, "layout") == 0 && tu_choice_index("hw|hwc", old->layout) >= 0;
    return only_scales(old) && (strcmp(field, "affine") == 0 || !*old->unit);
}

/* The first field of its space that the file has, and would not get again; else NULL. */
static const char *lost_with(const tu_format *format, const char *path, const tu_record *record,
                             bool is_input)
{
    const tu_tensor *result =
        format->holds_all_fields || format == &tu_npy_format ? NULL : tu_record_result(record);
    const tu_space space = result ? tu_record_space(record, result) : tu_main_space(record);
    tu_reader *reader = space.has_affine && *space.unit ? NULL : tu_reader_open(path, NULL);
    tu_record *old = NULL;
    if (reader)
        reader->gives_stored = true;
    if (!reader || !tu_reader_next(reader, &old) || !old || !tu_is_space_field(old, "layout"))
        return NULL;
    const tu_space had = tu_main_space(old);
    for (int i = 0; i < TU_SPACE_FIELD_COUNT; i++) {
        const char *field = tu_space_fields[i];
        if (tu_space_has(&had, field) && !tu_space_has(&space, field) &&
            (is_input || !may_be_made_up(format, &had, field)))
            return field;
    }
    return NULL;
}

/* These declare axes in a head, which is quick to read. */
static bool is_for_volumes(const tu_format *format)
{
    return format == &tu_zarr_format || format == &tu_hdf5_format ||
           (format->takes_stored && !format->holds_all_fields && format != &tu_npy_format);
}

/* After a pipe, nothing tells whether the file was the input or is an old output. */
bool tu_check_space_kept(const tu_format *format, const char *path, const tu_record *record)
{
    TU_SCOPE;
    if (!path || tu_table_format(format) ||
        !(is_for_volumes(format) || format->holds_all_fields || format == &tu_npy_format) ||
        !(format == &tu_zarr_format || tu_is_plain_file(path)) || access(path, R_OK) != 0)
        return true;
    const bool is_input = tu_is_own_input(path, record);
    const char *lost = is_input || (is_for_volumes(format) && !record->from.file)
                           ? lost_with(format, path, record, is_input)
                           : NULL;
    return !lost || tu_fail_usage("%s would lose its %s; write to another file, or %s", path, lost,
                                  is_input ? "set the field with tmath"
                                           : "remove it if it is not the input");
}

bool tu_check_replacing(const tu_format *format, const char *path, const tu_record *record)
{
    TU_SCOPE;
    return check_fields(format, path, record) && check_heading(format, path, record) &&
           (!format->check_replacing || !tu_is_plain_file(path) || access(path, R_OK) != 0 ||
            format->check_replacing(path, record, tu_is_own_input(path, record))) &&
           tu_check_space_kept(format, path, record);
}

bool tu_write_replacing(const tu_format *format, tu_output *output, const char *path,
                        const tu_record *record)
{
    TU_SCOPE;
    tu_reader *old = format == &tu_npy_format ? open_old(format, path, record) : NULL;
    const tu_npy_header *table = old ? table_behind(old, record) : NULL;
    if (table)
        return tu_check_space_kept(format, path, record) &&
               tu_npy_write_table(output, record, &table->shape);
    if (record->metadata && format == &tu_json_format && tu_is_plain_file(path))
        tu_warn("JSON has no place for the input's metadata; .npz and .npys keep it");
    if (!tu_check_replacing(format, path, record))
        return false;
    return (format == &tu_tiff_format || format == &tu_ome_tiff_format) && tu_is_plain_file(path) &&
                   tu_is_own_input(path, record)
               ? tu_tiff_rewrite(format, output, path, record)
               : format->write(output, record);
}
