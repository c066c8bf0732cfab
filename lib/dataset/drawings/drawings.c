#include "dataset/drawings/drawings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/attributes.h"
#include "dataset/read/loading.h"
#include "dataset/read/parts.h"
#include "dataset/turned_box.h"
#include "io/unicode.h"
#include "syntax/json_string.h"

enum { MOST_MASK_PIXELS = 1 << 27 };

tu_drawings *tu_drawings_open(tu_dataset *dataset, const char *path)
{
    tu_drawings *self = path ? tu_alloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self = (tu_drawings){.path = path, .listed = tu_classes_new()};
    dataset->state = self;
    return self->listed && tu_array_scoped(&self->drawings) && tu_array_scoped(&self->figures) &&
                   tu_array_scoped(&self->tags)
               ? self
               : NULL;
}

static tu_drawing *latest(const tu_drawings *self)
{
    return &self->drawings.items[self->drawings.count - 1];
}

tu_drawing *tu_add_drawing(tu_dataset *dataset, tu_sample sample)
{
    tu_drawings *self = dataset->state;
    const int64_t figures = (int64_t)self->figures.count;
    const int64_t tags = (int64_t)self->tags.count;
    const tu_drawing empty = {.figures = {figures, figures}, .tags = {tags, tags}};
    sample.number = (int64_t)self->drawings.count;
    return sample.key && sample.path && tu_array_push(dataset->samples, sample) &&
                   tu_array_push(&self->drawings, empty)
               ? latest(self)
               : NULL;
}

bool tu_add_figure(tu_drawings *self, const tu_figure *figure)
{
    if (!tu_array_push(&self->figures, *figure))
        return false;
    if (figure->polygon.count > 0)
        tu_outline_bounds(&(tu_outline){&figure->polygon, 1},
                          self->figures.items[self->figures.count - 1].box);
    self->has_polygons |= figure->polygon.count > 0;
    self->has_runs |= figure->runs != NULL;
    latest(self)->figures.end++;
    return true;
}

bool tu_add_tag(tu_drawings *self, const char *name)
{
    if (!name || !tu_array_push(&self->tags, name))
        return false;
    latest(self)->tags.end++;
    return true;
}

bool tu_spoil_drawing(tu_drawings *self, const char *place)
{
    if (!place || tu_last_error()->kind != TU_ERROR_DATA)
        return false;
    if (!latest(self)->error)
        latest(self)->error = tu_sprintf("%s: %s: %s", self->path, place, tu_last_error()->message);
    return latest(self)->error;
}

bool tu_turn_figure(tu_figure *figure, double degrees, double x, double y)
{
    if (fmod(degrees, 360) == 0)
        return true;
    double *corners = tu_alloc(8, sizeof *corners);
    const double *edges = figure->box;
    const tu_turned_box turned = {{edges[0], edges[1], edges[2] - edges[0], edges[3] - edges[1]},
                                  degrees};
    if (corners)
        tu_corners_turned_about(&turned, x, y, corners);
    figure->polygon = (tu_polygon){corners, 4};
    return corners;
}

tu_text *tu_start_member(tu_text **members, const char *name)
{
    *members = *members ? *members : tu_text_new();
    if (!*members)
        return NULL;
    tu_text_add(*members, ",", (*members)->length > 0);
    tu_json_add_string(*members, tu_string_bytes(name));
    tu_text_add(*members, ":", 1);
    return *members;
}

static const char *class_of(const tu_figure *figure)
{
    return figure->class ? figure->class : "object";
}

static bool has_several_tags(const tu_drawings *self)
{
    for (size_t i = 0; i < self->drawings.count; i++) {
        const tu_range tags = self->drawings.items[i].tags;
        for (int64_t tag = tags.begin + 1; tag < tags.end; tag++) {
            if (strcmp(self->tags.items[tag], self->tags.items[tags.begin]) != 0)
                return true;
        }
    }
    return false;
}

/* Beside figures, tags are no classes, but attributes. */
bool tu_drawings_finish(tu_dataset *dataset)
{
    tu_drawings *self = dataset->state;
    tu_classes *used = tu_classes_new();
    for (size_t i = 0; used && i < self->figures.count; i++) {
        self->has_attributes |= self->figures.items[i].members != NULL;
        if (tu_classes_intern(used, class_of(&self->figures.items[i])) < 0)
            return false;
    }
    for (size_t i = 0; used && self->figures.count == 0 && i < self->tags.count; i++) {
        if (tu_classes_intern(used, self->tags.items[i]) < 0)
            return false;
    }
    used = tu_classes_by_name(used);
    dataset->has_boxes = self->figures.count > 0 || self->tags.count == 0;
    dataset->is_multi_label = !dataset->has_boxes && has_several_tags(self);
    dataset->classes = self->listed->list.count > 0 ? self->listed : used;
    return used && (dataset->classes == used || tu_classes_merge(self->listed, used, NULL)) &&
           tu_choose_part(dataset);
}

static bool paint_runs(const char *runs, uint8_t *pixels, int64_t count)
{
    int64_t at = 0;
    for (int value = 0; *runs; value = !value) {
        char *end = NULL;
        const int64_t length = strtoll(runs, &end, 10);
        if (end == runs || length < 0 || length > count - at)
            break;
        memset(pixels + at, value, (size_t)length);
        at += length;
        runs = end + strspn(end, ", ");
    }
    return (!*runs && at == count) || tu_fail("a mask's runs do not add up to its size");
}

static bool decode_mask(const tu_figure *figure, int64_t height, int64_t width, tu_rle *mask)
{
    const double *box = figure->box;
    if (!tu_rle_check_size(height, width))
        return false;
    if (!(box[0] >= 0 && box[0] <= box[2] && box[2] <= (double)width && box[1] >= 0 &&
          box[1] <= box[3] && box[3] <= (double)height))
        return tu_fail("a mask reaches outside its picture");
    const int64_t left = (int64_t)box[0];
    const int64_t top = (int64_t)box[1];
    const int64_t columns = (int64_t)box[2] - left;
    const int64_t rows = (int64_t)box[3] - top;
    if (rows * columns > MOST_MASK_PIXELS)
        return tu_fail("a mask has more than %d pixels", MOST_MASK_PIXELS);
    tu_rle_changes *changes = tu_alloc(1, sizeof *changes);
    if (!changes || !tu_array_scoped(changes))
        return false;
    {
        TU_SCOPE;
        uint8_t *pixels = tu_alloc((size_t)(rows * columns), 1);
        if (!pixels || !paint_runs(figure->runs, pixels, rows * columns))
            return false;
        for (int64_t x = 0; rows > 0 && x < columns; x++) {
            for (int64_t y = 0; y <= rows; y++) {
                const bool above = y > 0 && pixels[(y - 1) * columns + x];
                const bool here = y < rows && pixels[y * columns + x];
                if (here != above && !tu_rle_change_at(changes, (left + x) * height + top + y))
                    return false;
            }
        }
    }
    return tu_rle_from_changes(changes, height, width, mask);
}

static bool load_outlines(const tu_loading *loading, const tu_figure *figures, int64_t count)
{
    const tu_drawings *self = loading->dataset->state;
    tu_outline *outlines = tu_alloc((size_t)count, sizeof *outlines);
    for (int64_t i = 0; outlines && i < count; i++) {
        outlines[i] = (tu_outline){&figures[i].polygon, figures[i].polygon.count > 0};
        if (figures[i].runs &&
            !decode_mask(&figures[i], loading->height, loading->width, &outlines[i].runs))
            return false;
    }
    return outlines && (!self->has_polygons || tu_set_polygons(loading->record, outlines, count)) &&
           (!self->has_runs || tu_set_runs(loading->record, outlines, count));
}

static const char *as_object(const tu_text *members)
{
    const char *text = members ? tu_text_string(members) : "";
    return text && *text ? tu_sprintf("{%s}", text) : text;
}

static bool load_figures(const tu_loading *loading, const tu_drawing *drawing)
{
    const tu_drawings *self = loading->dataset->state;
    const int64_t count = drawing->figures.end - drawing->figures.begin;
    const tu_figure *figures = count > 0 ? &self->figures.items[drawing->figures.begin] : NULL;
    float *boxes = tu_add_zeros(loading->record, "boxes", TU_F32, TU_SHAPE(count, 4));
    int64_t *labels = tu_add_zeros(loading->record, "labels", TU_I64, TU_SHAPE(count));
    const char **texts = tu_alloc((size_t)count, sizeof *texts);
    if (!boxes || !labels || !texts)
        return false;
    for (int64_t i = 0; i < count; i++) {
        for (int edge = 0; edge < 4; edge++)
            boxes[4 * i + edge] = (float)figures[i].box[edge];
        labels[i] = tu_classes_find(loading->dataset->classes, class_of(&figures[i]));
        texts[i] = as_object(figures[i].members);
        if (!texts[i])
            return false;
    }
    return load_outlines(loading, figures, count) &&
           (!self->has_attributes || tu_set_box_attributes(loading->record, texts, count)) &&
           tu_settle_box_types(loading->record);
}

static bool load_label(const tu_loading *loading, const tu_drawing *drawing)
{
    const tu_drawings *self = loading->dataset->state;
    return tu_set_label(loading, self->tags.items + drawing->tags.begin,
                        drawing->tags.end - drawing->tags.begin);
}

static bool load_picture_attributes(const tu_loading *loading, const tu_drawing *drawing)
{
    const tu_drawings *self = loading->dataset->state;
    const char *own = drawing->members ? tu_text_string(drawing->members) : "";
    tu_text *members = own ? tu_text_new() : NULL;
    if (!members)
        return false;
    tu_text_printf(members, "%s", own);
    if (loading->dataset->has_boxes && drawing->tags.end > drawing->tags.begin) {
        tu_start_member(&members, "tags");
        for (int64_t i = drawing->tags.begin; i < drawing->tags.end; i++) {
            tu_text_add(members, i > drawing->tags.begin ? "," : "[", 1);
            tu_json_add_string(members, tu_string_bytes(self->tags.items[i]));
        }
        tu_text_add(members, "]", 1);
    }
    const char *text = as_object(members);
    return text &&
           (!*text || tu_record_set(loading->record, TU_IMAGE_ATTRIBUTES, tu_tensor_string(text)));
}

bool tu_drawings_load(tu_loading *loading)
{
    const tu_drawings *self = loading->dataset->state;
    const tu_drawing *drawing = &self->drawings.items[loading->sample->number];
    if (drawing->error)
        return tu_fail("%s", drawing->error);
    loading->height = drawing->height;
    loading->width = drawing->width;
    return tu_load_file(loading, loading->sample->path) &&
           (loading->dataset->has_boxes ? load_figures : load_label)(loading, drawing) &&
           load_picture_attributes(loading, drawing);
}
