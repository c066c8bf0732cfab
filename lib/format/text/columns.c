#include "format/text/columns.h"

#include <inttypes.h>
#include <string.h>

#include "core/carried.h"
#include "core/intern.h"
#include "core/sample_fields.h"

#define RAGGED_FIELDS TU_POLYGONS "|" TU_RUNS "|" TU_BOX_PARTS

enum { MOST_COLUMNS = 1 << 16, NO_ROWS = -1 };

static bool is_real(const tu_tensor *tensor)
{
    return tu_is_integer(tensor->dtype) || tu_is_float(tensor->dtype);
}

/* As tbatch --split gives it. All that it has is of one row. */
static bool is_one_box(const tu_record *record)
{
    const tu_tensor *boxes = tu_record_get(record, "boxes");
    return boxes && tu_shape_equal(&boxes->shape, TU_SHAPE(4));
}

/* A label that is a vector of floats has a share for each class, and is no index. */
static const tu_tensor *find_labels(const tu_record *record)
{
    const tu_tensor *labels = tu_record_get(record, "labels");
    if (labels && labels->shape.rank <= 1 && is_real(labels))
        return labels;
    const tu_tensor *label = tu_record_get(record, "label");
    if (!label || label->shape.rank > 1)
        return NULL;
    return tu_is_integer(label->dtype) || (label->shape.rank == 0 && is_real(label)) ? label : NULL;
}

/* Whether each row has one label. It has not if the arrays differ in length. */
static bool labels_each_row(const tu_record *record)
{
    const tu_tensor *labels = find_labels(record);
    if (!labels || labels->shape.rank == 0)
        return labels;
    if (tu_count_own_boxes(record) >= 0)
        return labels == tu_record_get(record, "labels");
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        const tu_shape *shape = &field->tensor->shape;
        if (shape->rank > 0 && shape->dim[0] != labels->count && !tu_describes_sample(field))
            return false;
    }
    return true;
}

static tu_cells_kind kind_of(const tu_record *record, const tu_field *field)
{
    const int rank = field->tensor->shape.rank;
    if (tu_lists_classes(field->name) && (rank == 1 || rank == 2) && labels_each_row(record))
        return TU_CELLS_BY_LABEL;
    const bool is_ragged = tu_choice_index(RAGGED_FIELDS, field->name) >= 0;
    return is_ragged && rank > 0 && is_real(field->tensor) ? TU_CELLS_LIST : TU_CELLS_PLAIN;
}

/* Its name decides before its length does, which may be that of the rows by chance. */
static bool may_give_rows(const tu_record *record, const tu_field *field)
{
    if (field->tensor->shape.rank == 0 || is_one_box(record) ||
        kind_of(record, field) == TU_CELLS_BY_LABEL)
        return false;
    if (tu_count_own_boxes(record) >= 0)
        return !tu_describes_sample(field) && strcmp(field->name, "label") != 0;
    if (!tu_describes_sample(field))
        return true;
    const bool has_key = tu_record_key(record);
    if (!tu_lists_classes(field->name))
        return !has_key;
    bool has_other_rows = false;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *other = &record->fields.items[i];
        if (other->tensor->shape.rank == 0 || tu_describes_sample(other))
            continue;
        if (tu_is_box_field(other->name))
            return !has_key;
        has_other_rows = true;
    }
    return has_other_rows || !has_key;
}

/* The length that the fields share; those that describe a sample have no say against others. */
static int64_t shared_length(const tu_record *record)
{
    if (tu_count_own_boxes(record) >= 0)
        return tu_count_own_boxes(record);
    int64_t length = NO_ROWS;
    for (int describes = 0; describes <= 1 && length == NO_ROWS; describes++) {
        for (size_t i = 0; i < record->fields.count; i++) {
            const tu_field *field = &record->fields.items[i];
            if (tu_describes_sample(field) != describes || !may_give_rows(record, field))
                continue;
            if (length != NO_ROWS && length != field->tensor->shape.dim[0])
                return NO_ROWS;
            length = field->tensor->shape.dim[0];
        }
    }
    return length;
}

/* Beside boxes, v[None] says that v belongs to the whole picture. */
static bool is_spread(const tu_record *record, const tu_field *field)
{
    const tu_shape *shape = &field->tensor->shape;
    return shape->rank >= 2 && shape->dim[0] == 1 && tu_count_own_boxes(record) >= 0 &&
           !tu_is_box_field(field->name);
}

static tu_cells cells_of(const tu_record *record, const tu_field *field, int64_t rows)
{
    tu_cells cells = {tu_intern(field->name), kind_of(record, field)};
    if (cells.kind == TU_CELLS_PLAIN)
        cells.shape = field->tensor->shape;
    const bool is_per_box = tu_count_own_boxes(record) >= 0 && tu_is_box_field(field->name);
    if (cells.shape.rank > 0 && may_give_rows(record, field) &&
        (cells.shape.dim[0] == rows || is_per_box || is_spread(record, field)))
        tu_shape_remove(&cells.shape, 0);
    cells.width = tu_shape_product(&cells.shape, 0, cells.shape.rank);
    return cells;
}

tu_columns *tu_columns_of(const tu_record *record)
{
    const size_t count = record->fields.count;
    tu_columns *columns = tu_object_new(sizeof *columns + count * sizeof(tu_cells), NULL);
    const int64_t rows = shared_length(record);
    for (int64_t width = 0; columns && columns->count < count; columns->count++) {
        const tu_field *field = &record->fields.items[columns->count];
        const tu_cells cells = cells_of(record, field, rows);
        if (!cells.name)
            return NULL;
        if (cells.width > MOST_COLUMNS - width)
            return tu_fail_null("a table has at most %d columns, and no room for %s of shape %s; "
                                "tfield --drop leaves it out",
                                MOST_COLUMNS, field->name, TU_SHAPE_TEXT(&field->tensor->shape));
        width += cells.width;
        columns->fields[columns->count] = cells;
    }
    return columns;
}

static bool refuse_shape(const tu_cells *cells, const tu_tensor *tensor)
{
    const char *name = cells->name;
    return tu_fail("%s of shape %s does not fit its %" PRId64 " column%s in the table; if it is "
                   "one row, use tmath '%s = %s[None]', else write .jsonl",
                   name, TU_SHAPE_TEXT(&tensor->shape), cells->width, cells->width == 1 ? "" : "s",
                   name, name);
}

static bool fits(const tu_cells *cells, const tu_tensor *tensor, const tu_shape *row)
{
    if (cells->kind == TU_CELLS_PLAIN)
        return tu_shape_equal(row, &cells->shape);
    return cells->kind == TU_CELLS_LIST ? is_real(tensor) : row->rank == 1;
}

/* From here on the number of axes tells whether a field has rows, so no length can mislead. */
static bool find_source(const tu_cells *cells, const tu_record *record, const tu_field *field,
                        tu_rows *rows, tu_cells_source *source)
{
    const tu_tensor *tensor = field->tensor;
    tu_shape row = tensor->shape;
    const int own_rank = cells->kind == TU_CELLS_BY_LABEL ? 1 : cells->shape.rank;
    const bool is_empty = row.rank > 0 && row.dim[0] == 0 && cells->kind != TU_CELLS_BY_LABEL;
    const bool has_rows =
        !is_one_box(record) && (row.rank > own_rank || (is_empty && cells->width > 0));
    const bool steps = has_rows && !is_spread(record, field);
    if (steps && rows->count == NO_ROWS)
        rows->count = row.dim[0];
    if (steps && row.dim[0] != rows->count)
        return refuse_shape(cells, tensor) || tu_fail_in("the record has %" PRId64 " row%s",
                                                         rows->count, rows->count == 1 ? "" : "s");
    if (has_rows)
        tu_shape_remove(&row, 0);
    if (!(has_rows && is_empty) && !fits(cells, tensor, &row))
        return refuse_shape(cells, tensor);
    const int64_t length = tu_shape_product(&row, 0, row.rank);
    *source = (tu_cells_source){tensor, length, steps ? length : 0};
    return true;
}

/* A dataset's reader gives these only to the samples that need them. */
static bool may_come_late(const char *name)
{
    return tu_choice_index(RAGGED_FIELDS "|" TU_FLIP_INDEX "|" TU_BOX_ATTRIBUTES
                                         "|" TU_IMAGE_ATTRIBUTES "|" TU_DATASET_ATTRIBUTES,
                           name) >= 0;
}

static bool list_late_fields(const tu_columns *columns, const tu_record *record, tu_words *late)
{
    late->items = tu_alloc(record->fields.count, sizeof(char *));
    for (size_t i = 0; late->items && i < record->fields.count; i++) {
        const char *name = record->fields.items[i].name;
        size_t at = 0;
        while (at < columns->count && strcmp(columns->fields[at].name, name) != 0)
            at++;
        if (at < columns->count)
            continue;
        if (!may_come_late(name))
            return tu_fail(TU_NO_COLUMN "; choose the fields with tfield --keep, or write .jsonl",
                           name);
        late->items[late->count++] = name;
    }
    return late->items;
}

bool tu_find_rows(const tu_columns *columns, const tu_record *record, tu_rows *rows)
{
    const tu_tensor *labels = find_labels(record);
    *rows = (tu_rows){tu_count_own_boxes(record),
                      {labels, 1, labels && labels->shape.rank > 0},
                      tu_alloc(columns->count, sizeof(tu_cells_source))};
    size_t found = 0;
    for (size_t i = 0; rows->fields && i < columns->count; i++) {
        const tu_field *field = tu_record_field(record, columns->fields[i].name);
        found += field != NULL;
        if (field && !find_source(&columns->fields[i], record, field, rows, &rows->fields[i]))
            return false;
    }
    rows->count = rows->count == NO_ROWS ? 1 : rows->count;
    if (labels && rows->labels.step && labels->count != rows->count)
        rows->labels.tensor = NULL;
    return rows->fields &&
           (found == record->fields.count || list_late_fields(columns, record, &rows->left_out));
}
