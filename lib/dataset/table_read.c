/* Box tables in CSV: a row for each box, which names its picture. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/log.h"
#include "dataset/loading.h"
#include "dataset/table.h"
#include "dataset/text_file.h"

#define USUAL_NAMES "_annotations.csv|annotations.csv"

typedef struct {
    double box[4];
    float score;
    int64_t label;
    int64_t next; /* The picture's next row, or -1. */
} row;

typedef struct {
    tu_range rows; /* The first and the last. */
    int64_t count;
    int64_t size[2];
    const char *error; /* From the first of its rows that is bad. */
    tu_csv_marks marks;
} picture;

typedef struct {
    const char *path;
    tu_table_layout layout;
    tu_csv_cell cells[TU_COLUMNS]; /* Of the row being read. */
    tu_csv_marks marks;
    tu_classes *classes; /* In the order in which they appear. */
    tu_tensor *class_names;
    tu_table *by_name;
    TU_ARRAY(row) rows;
    TU_ARRAY(picture) pictures;
} table;

/* Such a table is no table of numbers, so a fault in its header is best told here. */
static bool last_row_names_picture(char *text)
{
    const char *line_break = strrchr(tu_trim(text), '\n');
    return line_break && !strchr(line_break, '#') &&
           (strcasestr(line_break, ".jpg") || strcasestr(line_break, ".jpeg") ||
            strcasestr(line_break, ".png"));
}

static bool matches(const tu_dataset *dataset, tu_bytes head)
{
    if (dataset->entries)
        return tu_entry_named(dataset->entries, USUAL_NAMES);
    char *text = tu_plain_text(head);
    tu_table_layout layout;
    return text && (tu_find_table_layout(text, &layout) ||
                    (tu_has_extension(dataset->source, "csv|tsv") && last_row_names_picture(text)));
}

static bool has(const table *self, tu_column column)
{
    return self->layout.place[column] >= 0;
}

static bool read_number(const table *self, const tu_csv_cell *cells, tu_column column,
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

static bool read_box(const table *self, const tu_csv_cell *cells, row *entry)
{
    for (int i = 0; i < 4; i++) {
        if (!read_number(self, cells, (tu_column)(TU_COLUMN_X0 + i), &entry->box[i]))
            return false;
    }
    for (int axis = 0; self->layout.has_extents && axis < 2; axis++)
        entry->box[axis + 2] += entry->box[axis];
    double score = 0;
    if (has(self, TU_COLUMN_SCORE) && !read_number(self, cells, TU_COLUMN_SCORE, &score))
        return false;
    entry->score = (float)score;
    return true;
}

static bool add_row(table *self, picture *owner, const tu_csv_cell *cells)
{
    TU_SCOPE;
    bool is_blank = has(self, TU_COLUMN_X0);
    for (int i = 0; i < 4; i++)
        is_blank &= cells[TU_COLUMN_X0 + i].kind == TU_CELL_EMPTY;
    for (int axis = 0; axis < 2; axis++) {
        const tu_csv_cell *cell = &cells[TU_COLUMN_HEIGHT + axis];
        if (cell->kind == TU_CELL_NUMBER && cell->number.dtype == TU_I64)
            owner->size[axis] = cell->number.as.i64;
    }
    if (is_blank)
        return true;
    row entry = {.next = -1};
    const char *name =
        has(self, TU_COLUMN_CLASS) ? tu_cell_string(&cells[TU_COLUMN_CLASS]) : "object";
    if (!name || (has(self, TU_COLUMN_X0) && !read_box(self, cells, &entry)))
        return false;
    if (!*name || (!has(self, TU_COLUMN_X0) && owner->count > 0))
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

static picture *picture_of(tu_dataset *dataset, table *self, const tu_csv_cell *cell)
{
    static const char *const guesses[] = {".", "images", "JPEGImages", "../images", NULL};
    const int64_t *known = tu_table_find(self->by_name, cell->text.data, cell->text.size);
    if (known)
        return &self->pictures.items[*known];
    const char *name = tu_cell_string(cell);
    if (name && !dataset->picture_folder)
        dataset->picture_folder = tu_picture_folder(dataset, self->path, guesses, name);
    if (!name || !dataset->picture_folder)
        return NULL;
    const tu_sample sample = {tu_key_of_picture(name),
                              tu_locate_picture(dataset->picture_folder, name), NULL,
                              (int64_t)self->pictures.count};
    if (!sample.key || !sample.path || !tu_array_push(dataset->samples, sample) ||
        !tu_table_put(self->by_name, cell->text.data, cell->text.size, sample.number) ||
        !tu_array_push(&self->pictures, (picture){0}))
        return NULL;
    return &self->pictures.items[sample.number];
}

static void note_marks(tu_csv_marks *marks, const tu_csv_cell *cells, int64_t line)
{
    for (int column = TU_COLUMN_X0; column <= TU_COLUMN_Y1; column++)
        tu_csv_note_mark(marks, &cells[column], line);
    tu_csv_note_mark(marks, &cells[TU_COLUMN_SCORE], line);
}

/* The whole table shows what the marks mean, but a number in doubt spoils only its picture. */
static bool check_marks(const table *self, const picture *owner)
{
    const char delimiter = self->layout.rows.delimiter;
    tu_csv_marks marks = owner->marks;
    memcpy(marks.certain, self->marks.certain, sizeof marks.certain);
    if (delimiter == ';' && self->marks.ambiguous[1].line)
        marks.certain[1] = self->marks.ambiguous[1];
    return tu_csv_check_marks(&marks, delimiter) || tu_fail_in("%s", self->path);
}

/* A row that is bad spoils only its picture, which then fails in its turn. */
static bool read_rows(tu_dataset *dataset, table *self)
{
    for (tu_csv_cursor cursor = self->layout.rows; cursor.at < cursor.end;) {
        const int64_t line = cursor.line;
        tu_csv_cell *cells = self->cells;
        const int length = tu_read_table_row(&self->layout, &cursor, cells);
        if (length == 0)
            continue;
        if (cells[TU_COLUMN_FILE].kind == TU_CELL_EMPTY)
            return tu_fail("%s: line %" PRId64 ": the row names no picture", self->path, line);
        picture *owner = picture_of(dataset, self, &cells[TU_COLUMN_FILE]);
        if (!owner)
            return false;
        note_marks(&self->marks, cells, line);
        note_marks(&owner->marks, cells, line);
        const bool ok = length <= self->layout.length
                            ? add_row(self, owner, cells)
                            : tu_fail("it has %d cells, not %d", length, self->layout.length);
        if (!ok && !owner->error)
            owner->error =
                tu_sprintf("%s: line %" PRId64 ": %s", self->path, line, tu_last_error()->message);
        if (!ok && (!owner->error || tu_last_error()->kind != TU_ERROR_DATA))
            return false;
    }
    return true;
}

static const char *read_whole(const tu_dataset *dataset, const char *path)
{
    if (!dataset->pipe)
        return tu_read_text(path);
    const tu_tensor *bytes = tu_input_take_rest(dataset->pipe);
    return bytes ? tu_plain_text(tu_tensor_bytes(bytes)) : NULL;
}

static bool open_table(tu_dataset *dataset)
{
    const char *name = tu_entry_named(dataset->entries, USUAL_NAMES);
    table *self = tu_alloc(1, sizeof *self);
    if (!self || !tu_array_scoped(&self->rows) || !tu_array_scoped(&self->pictures))
        return false;
    dataset->state = self;
    self->path = name ? tu_join_path(dataset->source, name) : dataset->source;
    self->classes = tu_classes_new();
    self->by_name = tu_table_new();
    const char *text = self->path ? read_whole(dataset, self->path) : NULL;
    if (!text || !self->classes || !self->by_name)
        return false;
    if (!tu_find_table_layout(text, &self->layout))
        return tu_fail("%s has no header such as filename,class,xmin,ymin,xmax,ymax", self->path);
    if (self->layout.has_doubt)
        return tu_fail("%s: width and height come before the box's corner, and unknown columns "
                       "after it (%s); name the box's size box_width and box_height",
                       self->path, self->layout.unused);
    if (*self->layout.unused)
        tu_warn("%s: these columns are not read: %s", self->path, self->layout.unused);
    const tu_record *fields = read_rows(dataset, self) ? tu_classes_record(self->classes) : NULL;
    self->class_names = fields ? tu_record_get(fields, "classes") : NULL;
    dataset->classes = fields ? tu_classes_by_name(self->classes) : NULL;
    return dataset->classes;
}

static bool load_boxes(const tu_loading *loading, const table *self, const picture *owner)
{
    tu_record *record = loading->record;
    const bool is_scored = has(self, TU_COLUMN_SCORE);
    const bool is_relative = self->layout.has_fractions;
    if (is_relative && owner->count > 0 && loading->height <= 0)
        return tu_fail("its boxes are fractions of the size of a picture that is missing");
    float *boxes = tu_add_zeros(record, "boxes", TU_F32, TU_SHAPE(owner->count, 4));
    int64_t *labels = tu_add_zeros(record, "labels", TU_I64, TU_SHAPE(owner->count));
    float *scores =
        is_scored ? tu_add_zeros(record, "scores", TU_F32, TU_SHAPE(owner->count)) : NULL;
    if (!boxes || !labels || (is_scored && !scores))
        return false;
    const double scale[] = {is_relative ? (double)loading->width : 1,
                            is_relative ? (double)loading->height : 1};
    for (int64_t i = 0, at = owner->rows.begin; i < owner->count; i++) {
        const row *entry = &self->rows.items[at];
        for (int edge = 0; edge < 4; edge++)
            boxes[4 * i + edge] = (float)(entry->box[edge] * scale[edge % 2]);
        labels[i] = entry->label;
        if (scores)
            scores[i] = entry->score;
        at = entry->next;
    }
    return true;
}

static bool load(tu_loading *loading)
{
    const table *self = loading->dataset->state;
    const picture *owner = &self->pictures.items[loading->sample->number];
    if (owner->error)
        return tu_fail("%s", owner->error);
    if (!check_marks(self, owner))
        return false;
    loading->height = owner->size[0];
    loading->width = owner->size[1];
    loading->has_fractions = self->layout.has_fractions;
    return tu_load_file(loading, loading->sample->path) &&
           (has(self, TU_COLUMN_X0) ? load_boxes(loading, self, owner)
                                    : tu_set_int(loading->record, "label",
                                                 self->rows.items[owner->rows.begin].label)) &&
           tu_record_set(loading->record, "classes", self->class_names);
}

const tu_dataset_kind tu_box_table_kind = {
    .matches = matches, .open = open_table, .load = load, .takes_image_folder = true};
