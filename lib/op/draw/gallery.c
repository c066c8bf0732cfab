#include "op/draw/gallery.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/stored.h"
#include "op/draw/contrast.h"
#include "op/draw/gallery_state.h"
#include "op/draw/subject.h"
#include "op/image/trace.h"

enum { BACKDROP_GREY = 96, MOST_BACKDROP = 1 << 14 };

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

bool tu_gallery_has_room(tu_gallery *self)
{
    self->overflows |= self->panels.count + self->log.count >= (size_t)self->options->most;
    return !self->overflows;
}

bool tu_gallery_keep(tu_gallery *self, tu_panel panel, const char *title)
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
        if (!tu_gallery_has_room(self))
            return true;
        if (!tu_array_push(&self->log, (tu_series){strdup(name), step ? "step" : "record"}))
            return false;
    }
    tu_series *line = &self->log.items[at];
    if (!line->name) {
        self->log.count--;
        return tu_out_of_memory(strlen(name));
    }
    return tu_array_push(&line->x, step ? tu_shown_at(step, 0) : (double)self->records) &&
           tu_array_push(&line->y, tu_shown_at(tu_record_get(record, name), 0));
}

static bool add_field(tu_gallery *self, const tu_record *record, const char *name)
{
    const tu_tensor *values = tu_record_get(record, name);
    if (values->dtype == TU_TEXT)
        return tu_refuse_text(name);
    if (values->shape.rank == 0)
        return add_point(self, record, name);
    return tu_gallery_add_tiles(self, record, name);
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
    for (int64_t i = 0; i < tu_gathering_panel_count(gathering) && tu_gallery_has_room(self); i++) {
        tu_panel panel;
        if (!tu_gathering_panel(gathering, i, look, &panel) || !tu_gallery_keep(self, panel, title))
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
           keep_gathered(self, own, &(tu_look){0}, key ? key : tu_place_of(record));
}

/* Large tensors stay stored for those who take them by slices or slabs. */
static const tu_record *mostly_settled(const tu_gallery *self, const tu_record *record)
{
    if (!tu_record_has_stored(record))
        return record;
    tu_record *copy = tu_record_copy(record);
    for (size_t i = 0; copy && i < copy->fields.count; i++) {
        tu_tensor **held = &copy->fields.items[i].tensor;
        const bool stays =
            tu_tensor_size(*held) > TU_MOST_HELD && self->options->view <= TU_VIEW_HIST;
        if (!stays && !tu_settle_held(held))
            return NULL;
    }
    return copy;
}

bool tu_gallery_add(tu_gallery *gallery, const tu_record *record, const tu_words *patterns)
{
    TU_SCOPE;
    if (!(record = mostly_settled(gallery, record)))
        return false;
    if (gallery->options->view >= TU_VIEW_HIST)
        return gather(gallery, record, patterns);
    tu_words names = {0};
    bool ok =
        patterns->count ? tu_select_data(record, patterns, &names) : add_subject(gallery, record);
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
        const tu_series *line = &gallery->log.items[i];
        const tu_shape *shape = TU_SHAPE((int64_t)line->y.count);
        tu_panel panel = {TU_PANEL_PLOT, tu_tensor_from(TU_F64, shape, line->y.items),
                          .x = tu_tensor_from(TU_F64, shape, line->x.items), .x_step = 1};
        tu_name_axes(&panel, line->x_name, NULL);
        if (!panel.x || !tu_gallery_keep(gallery, panel, line->name))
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
    const int64_t count = (int64_t)gallery->panels.count;
    return tu_choose_scales(first, count, &options->look) &&
           tu_draw_sheet(first, count, options, canvas);
}
