/* From one field to panels: a plot, a picture or a heat map for each of its rows or slices. */
#include <inttypes.h>
#include <string.h>

#include "core/log.h"
#include "core/loop.h"
#include "core/sound.h"
#include "io/member_path.h"
#include "op/batch.h"
#include "op/draw/annotations.h"
#include "op/draw/gallery_state.h"
#include "op/draw/slices.h"
#include "op/draw/subject.h"
#include "op/image/trace.h"

/* What is on its way into panels. */
typedef struct {
    const char *name;
    tu_gallery_view view;
    const char *place; /* What to call a record that has no key. */
    const char *what;  /* It names the field where that helps. */
    tu_space space;
} subject;

static void name_places(tu_panel *panel, const tu_record *record, const tu_space *space)
{
    tu_tensor *steps = tu_numbers_of(record, "step", 1);
    const double rate = tu_hertz_of(record, "rate");
    const double bin = tu_hertz_of(record, "bin_hz");
    if (steps && steps != panel->values && steps->count == panel->values->shape.dim[0]) {
        panel->x = steps;
        tu_name_axes(panel, "step", NULL);
    } else if (rate > 0 || bin > 0) {
        panel->x_step = rate > 0 ? 1 / rate : bin;
        tu_name_axes(panel, rate > 0 ? "seconds" : "Hz", NULL);
    } else if (tu_unit_along(space, 0)) {
        panel->x_step = space->spacing[0];
        tu_name_axes(panel, tu_unit_along(space, 0), NULL);
    }
}

static bool add_plot(tu_gallery *self, const tu_record *record, tu_tensor *values,
                     const tu_space *space, const char *title)
{
    if (tu_rate_field(record) && values->shape.rank == 2 && self->options->view == TU_VIEW_AUTO &&
        tu_time_axis(&values->shape, NULL) == 1 &&
        !(values = tu_tensor_permute(values, (int[]){1, 0})))
        return false;
    tu_panel panel = {TU_PANEL_PLOT, values, .x_step = 1};
    name_places(&panel, record, space);
    const int64_t lines = values->shape.rank == 2 ? values->shape.dim[1] : 1;
    tu_tensor *names = tu_names_of_classes(self->options, record);
    if (self->options->names && !tu_names_for(self->options, lines, "lines"))
        return false;
    panel.column_names = names && names->count == lines ? names : NULL;
    return tu_gallery_keep(self, panel, title);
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
    for (int64_t i = 1; first && i < table->shape.dim[1] && tu_gallery_has_room(self); i++) {
        tu_panel panel = {TU_PANEL_PLOT, tu_tensor_row(columns, i), .x = first, .x_step = 1};
        tu_name_axes(&panel, names ? tu_string_at(names, 0) : "column 0", NULL);
        if (!tu_gallery_keep(self, panel,
                             names ? tu_string_at(names, i) : tu_sprintf("column %" PRId64, i)))
            return false;
    }
    return first;
}

/* Classes name any axis that is as long. A confusion matrix may have more or fewer. */
static bool add_heat_map(tu_gallery *self, const tu_record *record, tu_panel panel,
                         bool is_confusion, const char *title)
{
    const tu_tensor *values = panel.values;
    panel.may_be_labels &= !is_confusion;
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
    return tu_gallery_keep(self, panel, title);
}

static const char *joined(const char *first, const char *separator, const char *second)
{
    if (!first || !second)
        return NULL;
    return tu_sprintf("%s%s%s", first, *first && *second ? separator : "", second);
}

/* A matrix whose axes are no two lengths may still have a spacing, as a kymograph has. */
static tu_panel plain_model(const subject *shown)
{
    const tu_space *space = &shown->space;
    tu_panel model = {shown->view == TU_VIEW_HEAT ? TU_PANEL_HEAT : TU_PANEL_IMAGE, .x_step = 1,
                      .y_step = 1};
    if (space->rank == 2) {
        model.y_step = tu_unit_along(space, 0) ? space->spacing[0] : 1;
        model.x_step = tu_unit_along(space, 1) ? space->spacing[1] : 1;
        tu_name_axes(&model, tu_unit_along(space, 1), tu_unit_along(space, 0));
    }
    return model;
}

static bool add_picture(tu_gallery *self, const tu_record *record, const char *name, tu_panel panel,
                        const char *title)
{
    const tu_gallery_view asked = self->options->view;
    panel.subject = tu_hash_string(0, name);
    panel.may_be_labels = asked == TU_VIEW_AUTO && !panel.runs_up;
    panel.paint = asked == TU_VIEW_LABELS ? TU_PAINT_LABELS : panel.paint;
    if (!panel.values || !(panel.sample = tu_record_new()))
        return false;
    if (panel.kind == TU_PANEL_HEAT)
        return add_heat_map(self, record, panel, strcmp(name, "confusion") == 0, title);
    const tu_tensor *names = self->options->names;
    if (panel.paint == TU_PAINT_CHANNELS && names && names->count == tu_channel_count(panel.values))
        panel.column_names = self->options->names;
    if (tu_role_of_picture(record, name, NULL) == TU_ANNOTATED_PICTURE)
        panel.sample = tu_check_annotations(record) ? tu_record_copy(record) : NULL;
    return panel.sample && tu_gallery_keep(self, panel, title);
}

/* The model is NULL unless the field is a slice. */
static bool add_panel(tu_gallery *self, const tu_record *record, const subject *shown,
                      const tu_panel *model)
{
    tu_tensor *values = tu_record_get(record, shown->name);
    if (self->options->names) {
        tu_record *renamed = tu_record_copy(record);
        if (!renamed || !tu_record_set(renamed, "classes", self->options->names))
            return false;
        record = renamed;
    }
    const tu_tensor *label = tu_record_get(record, "label");
    const char *title =
        joined(tu_record_key(record) ? tu_record_key(record) : shown->place, " ", shown->what);
    if (label && label->count == 1)
        title = joined(title, ": ", tu_class_name(record, label, 0));
    if (!model && shown->view == TU_VIEW_TABLE)
        return add_table(self, values);
    if (!model && shown->view == TU_VIEW_PLOT)
        return add_plot(self, record, values, &shown->space, title);
    tu_panel panel = model ? *model : plain_model(shown);
    panel.values =
        values->shape.rank == 1 ? tu_tensor_view(values, 0, TU_SHAPE(1, values->count)) : values;
    return add_picture(self, record, shown->name, panel, title);
}

/* Only a whole picture keeps its objects, and only the first slice has the record's name. */
static tu_record *record_for_slice(const tu_record *record, const tu_slices *slices, int64_t index)
{
    if (tu_slices_are_whole(slices))
        return tu_record_copy(record);
    static const char *const kept[] = {"classes", "key", "label"};
    tu_record *own = tu_record_new();
    for (size_t i = 0; own && i < (index == 0 ? TU_COUNT(kept) : 1); i++) {
        tu_tensor *field = tu_record_get(record, kept[i]);
        if (field && (i == 0 || field->shape.rank == 0) && !tu_record_set(own, kept[i], field))
            return NULL;
    }
    return own;
}

static bool add_slices(tu_gallery *self, const tu_record *record, const subject *shown,
                       const tu_plane *plane)
{
    tu_tensor *values = tu_record_get(record, shown->name);
    const int64_t room = self->options->most - (int64_t)(self->panels.count + self->log.count);
    tu_slices slices = tu_choose_slices(values, plane, &shown->space, room);
    tu_tensor *mask = NULL;
    const tu_tensor *kept = tu_keep_slices(&slices, values);
    if (!kept || !tu_keep_mask_slices(&slices, values, tu_record_get(record, "mask"), &mask))
        return false;
    for (int64_t i = 0; i < slices.count; i++) {
        TU_SCOPE;
        subject one = {shown->name, shown->view, i == 0 ? shown->place : "",
                       joined(i == 0 ? shown->what : "", " ", tu_slice_title(&slices, i))};
        tu_record *own = record_for_slice(record, &slices, i);
        if (!own || !tu_record_set(own, shown->name, tu_slice_at(&slices, kept, i, true)) ||
            (mask && !tu_record_set(own, "mask", tu_slice_at(&slices, mask, i, false))) ||
            !tu_record_settle(own, NULL) || !add_panel(self, own, &one, &slices.model))
            return false;
        /* What is marked on the first holds for all. */
        slices.model.pixel_width = 0;
        slices.model.sides[0] = '\0';
    }
    if (slices.is_spread)
        tu_warn("showing %" PRId64 " of %" PRId64 " slices, evenly spaced; --most sets how many",
                slices.count, slices.all);
    self->overflows |= !slices.is_spread && slices.count < slices.all;
    return true;
}

static bool add_rows(tu_gallery *self, const tu_record *record, const subject *shown);

static tu_space without_first_axis(tu_space space)
{
    memmove(space.layout, space.layout + 1, TU_MAX_RANK);
    memmove(space.spacing, space.spacing + 1, (TU_MAX_RANK - 1) * sizeof *space.spacing);
    space.rank--;
    return space;
}

static bool add_batch(tu_gallery *self, const tu_record *record, const subject *shown)
{
    const char *name = shown->name;
    tu_batch_split split;
    if (!tu_batch_plan_split(record, &(tu_words){&name, 1}, &split))
        return false;
    /* One list of names serves all rows, even if it happens to be as long as the batch. */
    tu_tensor *classes = tu_record_get(record, "classes");
    for (int64_t row = 0; row < split.rows && tu_gallery_has_room(self); row++) {
        TU_SCOPE;
        tu_record *one = tu_batch_row(&split, row);
        if (one && classes && classes->shape.rank == 1 && !tu_record_set(one, "classes", classes))
            return false;
        subject own = *shown;
        const char **title = tu_record_key(record) ? &own.what : &own.place;
        *title = joined(*title, "", tu_sprintf("[%" PRId64 "]", row));
        own.space = without_first_axis(own.space);
        if (!one || !*title || !add_rows(self, one, &own))
            return false;
    }
    return true;
}

/* Whether other fields go by the rows of this one. */
static bool is_batch(const tu_record *record, const subject *shown)
{
    const tu_tensor *values = tu_record_get(record, shown->name);
    const tu_field *rate = tu_rate_field(record);
    if (rate && tu_batch_rank(&values->shape, &rate->tensor->shape) > 0)
        return true;
    const tu_tensor *key = tu_record_get(record, "key");
    return tu_shows_objects(record) || tu_numbers_of(record, "label", 1) ||
           (key && key->shape.rank > 0);
}

static bool add_rows(tu_gallery *self, const tu_record *record, const subject *shown)
{
    const tu_tensor *values = tu_record_get(record, shown->name);
    if (values->count == 0 || !tu_gallery_has_room(self))
        return true;
    tu_plane plane;
    const bool has_plane =
        tu_find_plane(self->options->view, record, shown->name, &shown->space, &plane);
    if (has_plane && (tu_plane_has(&plane, 0) || tu_is_stored(values) || !is_batch(record, shown)))
        return add_slices(self, record, shown, &plane);
    tu_record *settled = tu_record_copy(record);
    if (!settled || !tu_record_settle(settled, NULL))
        return false;
    const tu_field *rate = shown->view == TU_VIEW_PLOT ? tu_rate_field(record) : NULL;
    const bool has_rows = has_plane ||
                          values->shape.rank > tu_panel_rank(shown->view, &values->shape) ||
                          (rate && tu_batch_rank(&values->shape, &rate->tensor->shape) > 0);
    return has_rows ? add_batch(self, settled, shown) : add_panel(self, settled, shown, NULL);
}

const char *tu_place_of(const tu_record *record)
{
    const char *stem = record->from.file ? tu_path_stem(tu_file_of(record->from.file)) : "";
    const int64_t number = record->from.number;
    return number > 0 ? joined(stem, " ", tu_sprintf("#%" PRId64, number)) : stem;
}

bool tu_gallery_add_tiles(tu_gallery *self, const tu_record *record, const char *name)
{
    const tu_tensor *values = tu_record_get(record, name);
    const char *what = tu_choice_index("x|image", name) < 0 ? name : "";
    subject shown = {name, tu_view_for(self->options->view, record, name), tu_place_of(record),
                     what, tu_record_space(record, values)};
    if (self->options->view == TU_VIEW_AUTO && shown.space.rank == 2 &&
        shown.space.layout[1] == 'c')
        shown.view = TU_VIEW_PLOT;
    return shown.place && add_rows(self, record, &shown);
}
