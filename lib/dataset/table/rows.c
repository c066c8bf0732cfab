#include "dataset/table/rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/bytes.h"

static bool read_number(const tu_sheet *self, const tu_csv_cell *cells, tu_column column,
                        double *value)
{
    const tu_csv_cell *cell = &cells[column];
    *value = tu_decimal_real(cell->number);
    const int size = (int)tu_min((int64_t)cell->text.size, 60);
    if (cell->kind != TU_CELL_NUMBER || !isfinite(*value))
        return tu_fail("column %d is '%.*s', not a number", self->layout.place[column] + 1, size,
                       size ? (const char *)cell->text.data : "");
    return true;
}

static bool read_box(const tu_sheet *self, const tu_csv_cell *cells, tu_table_row *entry)
{
    for (int i = 0; i < 4; i++) {
        if (!read_number(self, cells, (tu_column)(TU_COLUMN_X0 + i), &entry->box[i]))
            return false;
    }
    for (int axis = 0; self->layout.has_extents && axis < 2; axis++) {
        if (self->layout.has_centres)
            entry->box[axis] -= entry->box[axis + 2] / 2;
        entry->box[axis + 2] += entry->box[axis];
    }
    double score = 0;
    if (tu_sheet_has(self, TU_COLUMN_SCORE) && !read_number(self, cells, TU_COLUMN_SCORE, &score))
        return false;
    entry->score = (float)score;
    return true;
}

/* pandas writes 640.0 in a column that has a gap. */
static bool read_size(const tu_csv_cell *cells, tu_table_picture *owner)
{
    for (int axis = 0; axis < 2; axis++) {
        const tu_csv_cell *cell = &cells[TU_COLUMN_HEIGHT + axis];
        const double size = cell->kind == TU_CELL_NUMBER ? tu_decimal_real(cell->number) : NAN;
        if (cell->is_ambiguous)
            return tu_csv_refuse_mark(cell->text);
        if (size != floor(size) || size <= 0 || size >= (double)INT64_MAX)
            continue;
        if (owner->size[axis] > 0 && owner->size[axis] != (int64_t)size)
            return tu_fail("an earlier row gives the picture another size");
        owner->size[axis] = (int64_t)size;
    }
    return true;
}

static bool add_row(tu_table_rows *self, tu_table_picture *owner, const tu_csv_cell *cells,
                    const unsigned char *text)
{
    TU_SCOPE;
    const tu_sheet *sheet = owner->sheet;
    const bool has_boxes = tu_sheet_has(sheet, TU_COLUMN_X0);
    bool is_blank = has_boxes;
    for (int i = 0; i < 4; i++)
        is_blank &= cells[TU_COLUMN_X0 + i].kind == TU_CELL_EMPTY;
    if (!read_size(cells, owner))
        return false;
    if (is_blank || !has_boxes)
        owner->own_row = text;
    if (is_blank)
        return true;
    tu_table_row entry = {.next = -1, .text = text};
    const char *name =
        tu_sheet_has(sheet, TU_COLUMN_CLASS) ? tu_cell_string(&cells[TU_COLUMN_CLASS]) : "object";
    if (!name || (has_boxes && !read_box(sheet, cells, &entry)))
        return false;
    if (!*name || (!has_boxes && owner->count > 0))
        return tu_fail(*name ? "the picture has a class already" : "the class is missing");
    entry.label = tu_classes_intern(self->classes, name);
    const int64_t index = (int64_t)self->rows.count;
    if (entry.label < 0 || !tu_array_push(&self->rows, entry))
        return false;
    if (owner->count++ == 0)
        owner->rows.begin = index;
    else
        self->rows.items[owner->rows.end].next = index;
    owner->rows.end = index;
    return true;
}

int64_t tu_sheet_picture(tu_dataset *dataset, tu_sheet *sheet, const char *name)
{
    static const char *const guesses[] = {".", "images", "JPEGImages", "../images", NULL};
    tu_table_rows *self = dataset->state;
    const int64_t *known = tu_dict_find(sheet->by_name, name, strlen(name));
    if (known)
        return *known;
    const tu_sample *file = sheet->file;
    if (!sheet->picture_folder)
        sheet->picture_folder = tu_picture_folder(dataset, file->path, guesses, name);
    if (!sheet->picture_folder)
        return -1;
    tu_sample sample = {tu_key_of_picture(name), tu_locate_picture(sheet->picture_folder, name),
                        .number = (int64_t)self->pictures.count, .split = file->split};
    if (file->split && !dataset->options->split)
        sample.key = tu_join_path(tu_folder_of(file->key), sample.key);
    return sample.key && sample.path && tu_array_push(dataset->samples, sample) &&
                   tu_dict_put(sheet->by_name, name, strlen(name), sample.number) &&
                   tu_array_push(&self->pictures, (tu_table_picture){.sheet = sheet})
               ? sample.number
               : -1;
}

/* A sample keeps the key that it had when --header wrote it. */
static bool take_key(const tu_dataset *dataset, tu_sample *sample, const tu_csv_cell *cell)
{
    if (cell->text.size == 0 || sample->split)
        return true;
    const char *key = tu_cell_string(cell);
    const char *split = dataset->options->split;
    const char *name = key && split ? tu_path_below(split, key) : NULL;
    sample->key = name ? name : key;
    return key;
}

static int64_t picture_in(tu_dataset *dataset, tu_sheet *sheet, const tu_csv_cell *cells)
{
    const tu_csv_cell *cell = &cells[TU_COLUMN_FILE];
    const int64_t *known = tu_dict_find(sheet->by_name, cell->text.data, cell->text.size);
    if (known)
        return *known;
    const char *name = tu_cell_string(cell);
    const int64_t number = name ? tu_sheet_picture(dataset, sheet, name) : -1;
    return number >= 0 && take_key(dataset, &dataset->samples->items[number], &cells[TU_COLUMN_KEY])
               ? number
               : -1;
}

static bool note_part(tu_sample *sample, const tu_csv_cell *cell, bool is_first_row)
{
    if (cell->text.size == 0)
        return true;
    if (is_first_row || !sample->split) {
        sample->split = tu_cell_string(cell);
        return sample->split;
    }
    TU_SCOPE;
    const char *part = tu_cell_string(cell);
    return part && (strcmp(part, sample->split) == 0 ||
                    tu_fail("the picture is in the part '%s' already", sample->split));
}

static void note_marks(tu_csv_marks *marks, const tu_csv_cell *cells, int64_t line)
{
    for (int column = TU_COLUMN_X0; column <= TU_COLUMN_Y1; column++)
        tu_csv_note_mark(marks, &cells[column], line);
    tu_csv_note_mark(marks, &cells[TU_COLUMN_SCORE], line);
}

/* Tables that were joined end to end have their header again. */
static bool repeats_header(const tu_sheet *sheet, const tu_csv_cursor *row)
{
    const tu_bytes header = sheet->layout.header_text;
    return header.size > 0 && tu_starts_with((tu_bytes){row->at, (size_t)(row->end - row->at)},
                                             (const char *)header.data, header.size);
}

/* Boxes that all lie within the first pixel or so, and not on its edges, are no pixels. */
static bool settle_unit(const tu_table_rows *self, size_t first_row, tu_sheet *sheet)
{
    bool has_fraction = false;
    for (size_t i = first_row; i < self->rows.count; i++) {
        for (int edge = 0; edge < 4; edge++) {
            const double value = self->rows.items[i].box[edge];
            if (fabs(value) >= 2)
                return true;
            has_fraction |= value != floor(value);
        }
    }
    sheet->layout.has_fractions |= has_fraction;
    return !has_fraction || !sheet->layout.has_bare_corner ||
           tu_fail(
               "%s: x and y are fractions, of a corner or of a centre; name them xmin and ymin, "
               "or cx and cy",
               sheet->file->path);
}

bool tu_read_sheet(tu_dataset *dataset, tu_sheet *sheet)
{
    tu_table_rows *self = dataset->state;
    const char *path = sheet->file->path;
    const size_t first_row = self->rows.count;
    tu_csv_cell *cells = tu_alloc(TU_COLUMNS, sizeof *cells);
    for (tu_csv_cursor cursor = sheet->layout.rows; cells && cursor.at < cursor.end;) {
        const tu_csv_cursor start = cursor;
        const int length = tu_read_table_row(&sheet->layout, &cursor, cells);
        if (length == 0 || repeats_header(sheet, &start))
            continue;
        if (cells[TU_COLUMN_FILE].kind == TU_CELL_EMPTY)
            return tu_fail("%s: line %" PRId64 ": the row names no picture", path, start.line);
        const int64_t number = picture_in(dataset, sheet, cells);
        if (number < 0)
            return false;
        tu_table_picture *owner = &self->pictures.items[number];
        note_marks(&sheet->marks, cells, start.line);
        note_marks(&owner->marks, cells, start.line);
        const bool ok = (length <= sheet->layout.length ||
                         tu_fail("it has %d cells, not %d", length, sheet->layout.length)) &&
                        note_part(&dataset->samples->items[number], &cells[TU_COLUMN_PART],
                                  owner->count == 0) &&
                        add_row(self, owner, cells, start.at);
        if (!ok && !owner->error)
            owner->error =
                tu_sprintf("%s: line %" PRId64 ": %s", path, start.line, tu_last_error()->message);
        if (!ok && (!owner->error || tu_last_error()->kind != TU_ERROR_DATA))
            return false;
    }
    return cells && settle_unit(self, first_row, sheet);
}
