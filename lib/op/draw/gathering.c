#include "op/draw/gathering.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/hash.h"
#include "core/stored.h"
#include "op/draw/histogram.h"

/* Integers of up to 16 bits are counted as they come, so that a dataset's pixels need no memory. */
enum { LEAST_TALLIED = INT16_MIN, TALLY_SIZE = UINT16_MAX + 1 - LEAST_TALLIED };

enum { MOST_MATRIX_COLUMNS = 64 };

typedef TU_ARRAY(double) numbers;

typedef struct {
    char *name;
    numbers values;
    int64_t *tally; /* If not NULL, it stands in for the values. */
    bool has_single;
    bool has_other_type;
} column;

struct tu_gathering {
    tu_object object;
    const tu_gallery_options *options;
    TU_ARRAY(column) columns;
    int64_t rows;
    numbers labels;        /* Of the points. */
    TU_ARRAY(char *) keys; /* Of the bars. */
    tu_tensor *classes;
    bool is_matrix;
    bool has_vectors;
};

static void destroy(void *object)
{
    tu_gathering *self = object;
    for (size_t i = 0; i < self->columns.count; i++) {
        free(self->columns.items[i].name);
        free(self->columns.items[i].values.items);
        free(self->columns.items[i].tally);
    }
    for (size_t i = 0; i < self->keys.count; i++)
        free(self->keys.items[i]);
    free(self->columns.items);
    free(self->labels.items);
    free(self->keys.items);
    tu_release(self->classes);
}

tu_gathering *tu_gathering_new(const tu_gallery_options *options)
{
    tu_gathering *self = tu_object_new(sizeof *self, destroy);
    if (self)
        self->options = options;
    return self;
}

/* Adds one if it is new. It is most likely at `expected`. */
static column *column_named(tu_gathering *self, const char *name, size_t expected)
{
    const size_t count = self->columns.count;
    for (size_t i = 0; name && i < count; i++) {
        column *own = &self->columns.items[(expected + i) % count];
        if (strcmp(own->name, name) == 0)
            return own;
    }
    if (!name || !tu_array_push(&self->columns, (column){strdup(name)}))
        return NULL;
    if (self->columns.items[count].name)
        return &self->columns.items[count];
    self->columns.count--;
    return tu_out_of_memory(strlen(name));
}

/* Appends `count` elements that are `step` apart, after NaN for any rows that were missed. */
static bool append(numbers *list, int64_t rows, const tu_tensor *from, int64_t first, int64_t count,
                   int64_t step)
{
    if (!tu_array_reserve(list, (size_t)(tu_max(rows, (int64_t)list->count) + count)))
        return false;
    while ((int64_t)list->count < rows)
        list->items[list->count++] = NAN;
    for (int64_t i = 0; i < count; i++)
        list->items[list->count++] = tu_shown_at(from, first + i * step);
    return true;
}

/* Before values come that the tally has no place for. */
static bool spell_out_tally(column *own)
{
    for (int64_t i = 0; own->tally && i < TALLY_SIZE; i++) {
        for (; own->tally[i] > 0; own->tally[i]--) {
            if (!tu_array_push(&own->values, (double)(i + LEAST_TALLIED)))
                return false;
        }
    }
    free(own->tally);
    own->tally = NULL;
    return true;
}

static bool add_to_histogram(void *context, tu_tensor *values, const tu_section *section)
{
    (void)section;
    column *own = context;
    *(values->dtype == TU_F32 ? &own->has_single : &own->has_other_type) = true;
    if (values->item_size > 2 || tu_is_inexact(values->dtype) || own->values.count > 0)
        return spell_out_tally(own) && append(&own->values, 0, values, 0, values->count, 1);
    if (!own->tally && !(own->tally = calloc(TALLY_SIZE, sizeof *own->tally)))
        return tu_out_of_memory(TALLY_SIZE * sizeof *own->tally);
    for (int64_t i = 0; i < values->count; i++)
        own->tally[(int64_t)tu_shown_at(values, i) - LEAST_TALLIED]++;
    return true;
}

static bool add_matrix(tu_gathering *self, const tu_tensor *matrix, int64_t *rows)
{
    const int64_t width = matrix->shape.dim[matrix->shape.rank - 1];
    if (width > MOST_MATRIX_COLUMNS)
        return tu_fail("each column gets a colour, and shape %s has more than %d; tmath "
                       "'transpose(x)' would make rows of them",
                       TU_SHAPE_TEXT(&matrix->shape), MOST_MATRIX_COLUMNS);
    self->is_matrix = true;
    *rows = width > 0 ? matrix->count / width : 0;
    for (int64_t i = 0; i<width && * rows> 0; i++) {
        column *own = column_named(self, tu_sprintf("column %" PRId64, i), (size_t)i);
        if (!own || !append(&own->values, self->rows, matrix, i, *rows, width))
            return false;
    }
    return true;
}

static bool add_columns(tu_gathering *self, const tu_record *record, const tu_words *fields,
                        int64_t *rows)
{
    const tu_tensor *first = tu_record_get(record, fields->items[0]);
    self->has_vectors |= first->shape.rank > 0;
    if (fields->count == 1 && first->shape.rank > 1)
        return add_matrix(self, first, rows);
    *rows = first->count;
    for (size_t i = 0; i < fields->count; i++) {
        const tu_tensor *values = tu_record_get(record, fields->items[i]);
        if (values->count != *rows)
            return tu_fail("'%s' has %" PRId64 " values and '%s' has %" PRId64
                           ", so they make no chart together",
                           fields->items[0], *rows, fields->items[i], values->count);
    }
    for (size_t i = 0; i < fields->count; i++) {
        const tu_tensor *values = tu_record_get(record, fields->items[i]);
        column *own = column_named(self, fields->items[i], i);
        if (!own || !append(&own->values, self->rows, values, 0, *rows, 1))
            return false;
    }
    return true;
}

/* A class for each of the new points, or one for them all. */
static bool add_labels(tu_gathering *self, const tu_record *record, const tu_words *fields,
                       int64_t rows)
{
    const char *name = tu_record_get(record, "labels") ? "labels" : "label";
    const tu_tensor *labels = tu_record_get(record, name);
    if (!labels || !tu_is_integer(labels->dtype) || tu_words_have(fields, name) ||
        (labels->count != rows && labels->shape.rank > 0))
        return true;
    return append(&self->labels, self->rows, labels, 0, rows, labels->count == rows);
}

static bool add_key(tu_gathering *self, const tu_record *record)
{
    const char *key = tu_record_key(record);
    if (!key || self->has_vectors || (int64_t)self->keys.count != self->rows)
        return true;
    return tu_array_push(&self->keys, strdup(key)) &&
           (self->keys.items[self->rows] || tu_out_of_memory(strlen(key)));
}

bool tu_gathering_add(tu_gathering *gathering, const tu_record *record, const tu_words *fields)
{
    const tu_gallery_view view = gathering->options->view;
    tu_tensor *classes = tu_names_of_classes(gathering->options, record);
    if (classes && (!gathering->classes || classes->count > gathering->classes->count)) {
        tu_release(gathering->classes);
        gathering->classes = tu_retain(classes);
    }
    for (size_t i = 0; view == TU_VIEW_HIST && i < fields->count; i++) {
        column *own = column_named(gathering, fields->items[i], i);
        if (!own ||
            !tu_each_slab(tu_record_get(record, fields->items[i]), NULL, add_to_histogram, own))
            return false;
    }
    if (view == TU_VIEW_HIST || fields->count == 0)
        return true;
    int64_t rows = 0;
    if (!add_columns(gathering, record, fields, &rows) ||
        !(view == TU_VIEW_BAR ? add_key(gathering, record)
                              : add_labels(gathering, record, fields, rows)))
        return false;
    gathering->rows += rows;
    return true;
}

int64_t tu_gathering_panel_count(const tu_gathering *gathering)
{
    return gathering->options->view == TU_VIEW_HIST ? (int64_t)gathering->columns.count
                                                    : gathering->rows > 0;
}

/* A bare tensor's name says nothing. */
static const char *telling(const char *name)
{
    return strcmp(name, "x") == 0 ? "" : name;
}

static bool histogram_panel(const tu_gathering *self, const column *own, const tu_look *look,
                            tu_panel *panel)
{
    tu_sample_values sample = {own->values.items, own->tally, (int64_t)own->values.count,
                               own->has_single && !own->has_other_type};
    if (own->tally) {
        double *values = tu_alloc(TALLY_SIZE, sizeof *values);
        if (!values)
            return false;
        for (int64_t i = 0; i < TALLY_SIZE; i++)
            values[i] = (double)(i + LEAST_TALLIED);
        sample.values = values;
        sample.count = TALLY_SIZE;
    }
    const bool are_classes =
        self->options->names || tu_choice_index("label|labels", own->name) >= 0;
    if (are_classes && self->classes && !self->options->bins && !look->has_x_range) {
        panel->row_names = self->classes;
        tu_name_axes(panel, "count", "");
        return tu_count_classes(&sample, self->classes->count, panel);
    }
    tu_name_axes(panel, *telling(own->name) ? own->name : "value", "count");
    return tu_count_in_bins(&sample, self->options->bins, look, panel);
}

/* These columns side by side. */
static tu_tensor *table_of(const tu_gathering *self, size_t first, size_t end)
{
    const size_t width = end - first;
    tu_tensor *table = tu_tensor_new(TU_F64, TU_SHAPE(self->rows, (int64_t)width));
    for (size_t i = 0; table && i < width; i++) {
        const numbers *list = &self->columns.items[first + i].values;
        for (size_t row = 0; row < (size_t)self->rows; row++)
            ((double *)table->data)[row * width + i] = row < list->count ? list->items[row] : NAN;
    }
    return table;
}

static tu_tensor *names_of_columns(const tu_gathering *self)
{
    const char **names = tu_alloc(self->columns.count, sizeof *names);
    for (size_t i = 0; names && i < self->columns.count; i++)
        names[i] = self->columns.items[i].name;
    return names ? tu_tensor_strings(names, (int64_t)self->columns.count) : NULL;
}

static int compare_integers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* A point without a label is in group -1. */
static bool group_points(const tu_gathering *self, tu_panel *panel)
{
    tu_dict *known = tu_dict_new();
    tu_tensor *seen = tu_tensor_new(TU_I64, TU_SHAPE(self->rows));
    panel->groups = tu_tensor_new(TU_I64, TU_SHAPE(self->rows));
    if (!known || !seen || !panel->groups)
        return false;
    int64_t count = 0;
    for (size_t i = 0; i < (size_t)self->rows; i++) {
        const double label = i < self->labels.count ? self->labels.items[i] : NAN;
        const int64_t group = fabs(label) < 0x1p53 ? (int64_t)label : -1;
        ((int64_t *)panel->groups->data)[i] = group;
        if (tu_dict_find(known, &group, sizeof group))
            continue;
        ((int64_t *)seen->data)[count++] = group;
        if (!tu_dict_put(known, &group, sizeof group, 0))
            return false;
    }
    qsort(seen->data, (size_t)count, sizeof(int64_t), compare_integers);
    panel->column_names = self->classes;
    panel->groups_seen = tu_tensor_rows(seen, (tu_range){0, count});
    return panel->groups_seen;
}

static void note_unplaced(tu_panel *panel, const tu_look *look)
{
    const int64_t count = panel->values->count;
    const int64_t series = panel->values->shape.dim[1];
    int64_t left_out = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = i / series;
        const double x = panel->x ? tu_shown_at(panel->x, row) : (double)row;
        left_out += !tu_scale_shows(&look->x_range, look->has_x_range, x) ||
                    !tu_scale_shows(&look->range, look->has_range, tu_shown_at(panel->values, i));
    }
    tu_note_left_out(panel, left_out, count);
}

/* Each column against the first, or a lone one against its index. */
static bool scatter_panel(const tu_gathering *self, const tu_look *look, tu_panel *panel)
{
    const size_t count = self->columns.count;
    const bool has_x = count > 1;
    const bool has_groups = self->labels.count > 0 && count <= 2;
    tu_tensor *names = names_of_columns(self);
    if (self->options->names && !has_groups)
        names = tu_names_for(self->options, (int64_t)count, "columns");
    panel->x = has_x ? table_of(self, 0, 1) : NULL;
    panel->values = table_of(self, has_x, count);
    panel->column_names = tu_tensor_rows(names, (tu_range){has_x, (int64_t)count});
    const char *x_name = has_x && names ? tu_string_at(names, 0) : "index";
    const char *y_name = count <= 2 && names ? tu_string_at(names, has_x) : "";
    if ((has_x && !panel->x) || !panel->values || !panel->column_names || !x_name || !y_name)
        return false;
    tu_name_axes(panel, x_name, has_x ? y_name : telling(y_name));
    note_unplaced(panel, look);
    return !has_groups || group_points(self, panel);
}

/* A bar for each row, in a colour for each column; but one record's scalars are a bar each. */
static bool bar_panel(const tu_gathering *self, tu_panel *panel)
{
    const int64_t count = (int64_t)self->columns.count;
    const bool is_turned = self->rows == 1 && !self->has_vectors;
    tu_tensor *names = names_of_columns(self);
    panel->values = table_of(self, 0, (size_t)count);
    if (!names || !panel->values)
        return false;
    if (is_turned) {
        panel->values = tu_tensor_view(panel->values, 0, TU_SHAPE(count));
        panel->row_names = names;
    } else {
        panel->column_names = names;
        if ((int64_t)self->keys.count == self->rows)
            panel->row_names = tu_tensor_strings((const char *const *)self->keys.items, self->rows);
        else if (self->has_vectors && self->classes && self->classes->count == self->rows)
            panel->row_names = self->classes;
    }
    const int64_t bars = is_turned ? count : self->rows;
    if (self->options->names && !(panel->row_names = tu_names_for(self->options, bars, "bars")))
        return false;
    const char *quantity =
        count == 1 && !is_turned && !self->is_matrix ? telling(self->columns.items->name) : "";
    tu_name_axes(panel, panel->row_names ? quantity : "", panel->row_names ? "" : quantity);
    return panel->values;
}

bool tu_gathering_panel(const tu_gathering *gathering, int64_t index, const tu_look *look,
                        tu_panel *panel)
{
    const tu_gallery_view view = gathering->options->view;
    *panel = (tu_panel){view == TU_VIEW_SCATTER ? TU_PANEL_SCATTER : TU_PANEL_BARS, .x_step = 1};
    if (view == TU_VIEW_HIST)
        return histogram_panel(gathering, &gathering->columns.items[index], look, panel);
    return view == TU_VIEW_BAR ? bar_panel(gathering, panel)
                               : scatter_panel(gathering, look, panel);
}
