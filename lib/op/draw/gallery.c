#include "op/draw/gallery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/loop.h"
#include "op/batch.h"
#include "op/draw/annotations.h"
#include "op/draw/gathering.h"
#include "op/draw/subject.h"
#include "op/image/trace.h"

enum { BACKDROP_GREY = 96, MOST_BACKDROP = 1 << 14 };

/* A scalar field over the stream. */
typedef struct {
    char *name;
    const char *x_name;
    TU_ARRAY(double) x;
    TU_ARRAY(double) y;
} series;

struct tu_gallery {
    tu_object object;
    const tu_gallery_options *options;
    tu_gathering *gathering;
    bool overflows;
    int64_t records;
    TU_ARRAY(tu_panel) panels;
    TU_ARRAY(series) log;
};

static void for_each_object(const tu_panel *panel, void (*action)(void *object))
{
    void *const objects[] = {panel->values,      panel->sample,      panel->x,
                             panel->groups,      panel->groups_seen, panel->row_names,
                             panel->column_names};
    for (size_t i = 0; i < TU_COUNT(objects); i++)
        action(objects[i]);
}

static void retain(void *object)
{
    tu_retain(object);
}

static void destroy(void *object)
{
    tu_gallery *self = object;
    tu_release(self->gathering);
    for (size_t i = 0; i < self->panels.count; i++)
        for_each_object(&self->panels.items[i], tu_release);
    for (size_t i = 0; i < self->log.count; i++) {
        free(self->log.items[i].name);
        free(self->log.items[i].x.items);
        free(self->log.items[i].y.items);
    }
    free(self->panels.items);
    free(self->log.items);
}

tu_gallery *tu_gallery_new(const tu_gallery_options *options)
{
    tu_gallery *self = tu_object_new(sizeof *self, destroy);
    if (!self)
        return NULL;
    self->options = options;
    self->gathering = tu_retain(tu_gathering_new(options));
    return self->gathering ? self : NULL;
}

bool tu_gallery_overflows(const tu_gallery *gallery)
{
    return gallery->overflows;
}

static bool has_room(tu_gallery *self)
{
    self->overflows |= self->panels.count + self->log.count >= (size_t)self->options->most;
    return !self->overflows;
}

static bool keep(tu_gallery *self, tu_panel panel, const char *title)
{
    if (!panel.values || !title)
        return false;
    const size_t length = strlen(title);
    const size_t cut = length < sizeof panel.title ? 0 : length + 1 - sizeof panel.title;
    snprintf(panel.title, sizeof panel.title, "%s", title + cut);
    if (!tu_array_push(&self->panels, panel))
        return false;
    for_each_object(&panel, retain);
    return true;
}

static bool add_point(tu_gallery *self, const tu_record *record, const char *name)
{
    const tu_tensor *step = strcmp(name, "step") != 0 ? tu_numbers_of(record, "step", 0) : NULL;
    size_t at = 0;
    while (at < self->log.count && strcmp(self->log.items[at].name, name) != 0)
        at++;
    if (at == self->log.count) {
        if (!has_room(self))
            return true;
        if (!tu_array_push(&self->log, (series){strdup(name), step ? "step" : "record"}))
            return false;
    }
    series *line = &self->log.items[at];
    if (!line->name) {
        self->log.count--;
        return tu_out_of_memory(strlen(name));
    }
    return tu_array_push(&line->x, step ? tu_shown_at(step, 0) : (double)self->records) &&
           tu_array_push(&line->y, tu_shown_at(tu_record_get(record, name), 0));
}

static bool add_plot(tu_gallery *self, const tu_record *record, tu_tensor *values,
                     const char *title)
{
    tu_panel panel = {TU_PANEL_PLOT, values, .x_step = 1};
    const tu_tensor *rate = tu_numbers_of(record, "rate", 0);
    tu_tensor *steps = tu_numbers_of(record, "step", 1);
    if (steps && steps != values && steps->count == values->shape.dim[0]) {
        panel.x = steps;
        tu_name_axes(&panel, "step", NULL);
    } else if (rate && tu_shown_at(rate, 0) > 0 && isnormal(tu_shown_at(rate, 0))) {
        panel.x_step = 1 / tu_shown_at(rate, 0);
        tu_name_axes(&panel, "seconds", NULL);
    }
    const int64_t lines = values->shape.rank == 2 ? values->shape.dim[1] : 1;
    tu_tensor *names = tu_names_of_classes(self->options, record);
    if (self->options->names && !tu_names_for(self->options, lines, "lines"))
        return false;
    panel.column_names = names && names->count == lines ? names : NULL;
    return keep(self, panel, title);
}

static bool add_table(tu_gallery *self, const tu_tensor *table)
{
    if (table->shape.rank != 2 || table->shape.dim[1] < 2)
        return tu_fail("a table needs two columns or more, not shape %s",
                       TU_SHAPE_TEXT(&table->shape));
    const tu_tensor *names = self->options->names;
    if (names && !tu_names_for(self->options, table->shape.dim[1], "columns"))
        return false;
    const tu_tensor *columns = tu_tensor_permute(table, (int[]){1, 0});
    tu_tensor *first = tu_tensor_row(columns, 0);
    for (int64_t i = 1; first && i < table->shape.dim[1] && has_room(self); i++) {
        tu_panel panel = {TU_PANEL_PLOT, tu_tensor_row(columns, i), .x = first, .x_step = 1};
        tu_name_axes(&panel, names ? tu_string_at(names, 0) : "column 0", NULL);
        if (!keep(self, panel, names ? tu_string_at(names, i) : tu_sprintf("column %" PRId64, i)))
            return false;
    }
    return first;
}

/* Classes name any axis that is as long. A confusion matrix may have more or fewer. */
static bool add_heat_map(tu_gallery *self, const tu_record *record, tu_tensor *values,
                         bool is_confusion, const char *title)
{
    tu_panel panel = {TU_PANEL_HEAT, values};
    tu_tensor *names = tu_names_of_classes(self->options, record);
    if (values && names) {
        panel.row_names = is_confusion || names->count == values->shape.dim[0] ? names : NULL;
        panel.column_names = is_confusion || names->count == values->shape.dim[1] ? names : NULL;
        if (self->options->names && !panel.column_names && !panel.row_names &&
            !tu_names_for(self->options, values->shape.dim[0], "rows"))
            return false;
        if (is_confusion && self->options->names && names->count < values->shape.dim[0])
            tu_warn("%" PRId64 " names are given for %" PRId64 " classes, and go to the first",
                    names->count, values->shape.dim[0]);
    }
    if (is_confusion)
        tu_name_axes(&panel, "predicted", "true");
    return keep(self, panel, title);
}

static const char *joined(const char *first, const char *separator, const char *second)
{
    if (!first || !second)
        return NULL;
    return tu_sprintf("%s%s%s", first, *first && *second ? separator : "", second);
}

/* `place` is what to call a record that has no key; `what` names the field where that helps. */
static bool add_panel(tu_gallery *self, const tu_record *record, const char *name,
                      tu_gallery_view view, const char *place, const char *what)
{
    tu_tensor *values = tu_record_get(record, name);
    if (self->options->names) {
        tu_record *renamed = tu_record_copy(record);
        if (!renamed || !tu_record_set(renamed, "classes", self->options->names))
            return false;
        record = renamed;
    }
    const tu_tensor *label = tu_record_get(record, "label");
    const char *title = joined(tu_record_key(record) ? tu_record_key(record) : place, " ", what);
    if (label && label->count == 1)
        title = joined(title, ": ", tu_class_name(record, label, 0));
    if (view == TU_VIEW_TABLE)
        return add_table(self, values);
    if (view == TU_VIEW_PLOT)
        return add_plot(self, record, values, title);
    if (values->shape.rank == 1)
        values = tu_tensor_view(values, 0, TU_SHAPE(1, values->count));
    if (view == TU_VIEW_HEAT)
        return add_heat_map(self, record, values, strcmp(name, "confusion") == 0, title);
    if (tu_role_of_picture(record, name, NULL) != TU_ANNOTATED_PICTURE &&
        !(record = tu_record_new()))
        return false;
    tu_record *sample = tu_check_annotations(record) ? tu_record_copy(record) : NULL;
    return sample && keep(self, (tu_panel){TU_PANEL_IMAGE, values, sample}, title);
}

static bool add_rows(tu_gallery *self, const tu_record *record, const char *name,
                     tu_gallery_view view, const char *place, const char *what)
{
    const tu_shape *shape = &tu_record_get(record, name)->shape;
    if (!place || tu_record_get(record, name)->count == 0)
        return place;
    if (shape->rank <= tu_panel_rank(view, shape))
        return !has_room(self) || add_panel(self, record, name, view, place, what);
    tu_batch_split split;
    if (!tu_batch_plan_split(record, &(tu_words){&name, 1}, &split))
        return false;
    const bool shares_key = tu_record_key(record);
    /* One list of names serves all rows, even if it happens to be as long as the batch. */
    tu_tensor *classes = tu_record_get(record, "classes");
    for (int64_t row = 0; row < split.rows && has_room(self); row++) {
        TU_SCOPE;
        tu_record *one = tu_batch_row(&split, row);
        if (one && classes && classes->shape.rank == 1 && !tu_record_set(one, "classes", classes))
            return false;
        const char *index = tu_sprintf("[%" PRId64 "]", row);
        if (!one || !add_rows(self, one, name, view, shares_key ? place : joined(place, "", index),
                              shares_key ? joined(what, "", index) : what))
            return false;
    }
    return true;
}

static const char *place_of(const tu_record *record)
{
    const char *stem = record->from.file ? tu_path_stem(record->from.file) : "";
    const int64_t number = record->from.number;
    return number > 0 ? joined(stem, " ", tu_sprintf("#%" PRId64, number)) : stem;
}

static bool add_field(tu_gallery *self, const tu_record *record, const char *name)
{
    const tu_tensor *values = tu_record_get(record, name);
    if (values->dtype == TU_TEXT)
        return tu_refuse_text(name);
    if (values->shape.rank == 0)
        return add_point(self, record, name);
    const char *what = tu_choice_index("x|image", name) < 0 ? name : "";
    return add_rows(self, record, name, tu_view_for(self->options->view, record, name),
                    place_of(record), what);
}

/* The loss, if there is one, comes first. */
static bool add_log(tu_gallery *self, const tu_record *record)
{
    if (tu_record_get(record, "loss") && !add_field(self, record, "loss"))
        return false;
    for (size_t i = 0; i < record->fields.count; i++) {
        const tu_field *field = &record->fields.items[i];
        if (field->tensor->dtype != TU_TEXT &&
            tu_choice_index("loss|step|epoch|subkey", field->name) < 0 &&
            !add_field(self, record, field->name))
            return false;
    }
    return true;
}

/* A sample read without its image is drawn on grey, as large as it says. */
static bool add_on_backdrop(tu_gallery *self, const tu_record *record, const tu_tensor *size)
{
    const double height = tu_shown_at(size, 0);
    const double width = tu_shown_at(size, 1);
    if (!(height >= 1 && height <= MOST_BACKDROP && width >= 1 && width <= MOST_BACKDROP))
        return tu_fail("without an image, 'size' must be from 1 to %d, not %g,%g", MOST_BACKDROP,
                       height, width);
    tu_tensor *grey = tu_tensor_new(TU_U8, TU_SHAPE((int64_t)height, (int64_t)width));
    tu_record *sample = grey ? tu_record_copy(record) : NULL;
    if (!sample)
        return false;
    memset(grey->data, BACKDROP_GREY, tu_tensor_size(grey));
    return tu_record_set(sample, "image", grey) && add_field(self, sample, "image");
}

static bool add_subject(tu_gallery *self, const tu_record *record)
{
    const tu_tensor *size = tu_numbers_of(record, "size", 1);
    if (tu_is_log(record))
        return add_log(self, record);
    if (size && size->count == 2 && !tu_record_get(record, "image") && !tu_record_get(record, "x"))
        return add_on_backdrop(self, record, size);
    if (tu_has_result_beside(record) && tu_record_get(record, "boxes") &&
        tu_record_get(record, "image"))
        return add_field(self, record, "image");
    if (tu_numbers_of(record, "confusion", 2))
        return add_field(self, record, "confusion");
    const tu_field *field = tu_record_main(record);
    return field && add_field(self, record, field->name);
}

static bool keep_gathered(tu_gallery *self, const tu_gathering *gathering, const tu_look *look,
                          const char *title)
{
    for (int64_t i = 0; i < tu_gathering_panel_count(gathering) && has_room(self); i++) {
        tu_panel panel;
        if (!tu_gathering_panel(gathering, i, look, &panel) || !keep(self, panel, title))
            return false;
    }
    return true;
}

/* A record's vectors make bars of their own. */
static bool gather(tu_gallery *self, const tu_record *record, const tu_words *patterns)
{
    tu_words names = {0};
    if (!tu_fields_to_gather(self->options->view, record, patterns, &names))
        return false;
    if (self->options->view != TU_VIEW_BAR || names.count == 0 ||
        tu_record_get(record, names.items[0])->shape.rank == 0)
        return tu_gathering_add(self->gathering, record, &names);
    tu_gathering *own = tu_gathering_new(self->options);
    const char *key = tu_record_key(record);
    return own && tu_gathering_add(own, record, &names) &&
           keep_gathered(self, own, &(tu_look){0}, key ? key : place_of(record));
}

bool tu_gallery_add(tu_gallery *gallery, const tu_record *record, const tu_words *patterns)
{
    TU_SCOPE;
    if (gallery->options->view >= TU_VIEW_HIST)
        return gather(gallery, record, patterns);
    tu_words names = {0};
    bool ok =
        patterns->count ? tu_record_select(record, patterns, &names) : add_subject(gallery, record);
    for (size_t i = 0; ok && i < names.count; i++) {
        /* A glob may catch text among what is wanted. */
        if (names.count == 1 || tu_record_get(record, names.items[i])->dtype != TU_TEXT)
            ok = add_field(gallery, record, names.items[i]);
    }
    gallery->records++;
    return ok;
}

bool tu_gallery_draw(tu_gallery *gallery, const tu_sheet_options *options, tu_canvas *canvas)
{
    for (size_t i = 0; i < gallery->log.count; i++) {
        const series *line = &gallery->log.items[i];
        const tu_shape *shape = TU_SHAPE((int64_t)line->y.count);
        tu_panel panel = {TU_PANEL_PLOT, tu_tensor_from(TU_F64, shape, line->y.items),
                          .x = tu_tensor_from(TU_F64, shape, line->x.items), .x_step = 1};
        tu_name_axes(&panel, line->x_name, NULL);
        if (!panel.x || !keep(gallery, panel, line->name))
            return false;
    }
    if (!keep_gathered(gallery, gallery->gathering, &options->look, ""))
        return false;
    if (gallery->panels.count == 0)
        return tu_fail("there is nothing to show: no record, or no numbers in any");
    tu_panel *first = gallery->panels.items;
    if (gallery->panels.count > 1 && !first->title[0] && gallery->options->view != TU_VIEW_HIST)
        snprintf(first->title, sizeof first->title, "#0");
    if (gallery->panels.count == 1 && options->title)
        first->title[0] = '\0';
    for (size_t i = 0; i < gallery->panels.count; i++)
        tu_name_axes(&first[i], options->x_name, options->y_name);
    return tu_draw_sheet(gallery->panels.items, (int64_t)gallery->panels.count, options, canvas);
}
