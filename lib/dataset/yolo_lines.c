/* Ultralytics refuses a picture if any of its numbers is outside 0 to 1. */
#include "dataset/yolo_lines.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/log.h"
#include "dataset/text_file.h"

struct tu_yolo_lines {
    const tu_yolo_description *old;
    int64_t keypoints; /* For each object; -1 until one has been seen. */
    int64_t crowds;
    int64_t outside;
    int64_t clipped;
    int64_t hidden_points;
    int64_t occluded_points;
};

tu_yolo_lines *tu_yolo_lines_new(const tu_write_options *options, const tu_yolo_description *old)
{
    (void)options;
    tu_yolo_lines *self = tu_alloc(1, sizeof *self);
    if (self)
        *self = (tu_yolo_lines){.old = old, .keypoints = -1};
    return self;
}

/* Ten decimals bring every pixel coordinate back. */
static void add_fraction(tu_text *line, double value)
{
    tu_text_printf(line, " %.10f", value);
    while (!line->failed && line->data[line->length - 1] == '0')
        line->length--;
    if (!line->failed && line->data[line->length - 1] == '.')
        line->length--;
}

static void add_keypoints(tu_yolo_lines *self, tu_text *line, const tu_item *item, int64_t row)
{
    const tu_tensor *all = tu_record_get(item->record, "keypoints");
    for (int64_t k = 0; all && k < self->keypoints; k++) {
        const float *point = (const float *)all->data + 3 * (row * self->keypoints + k);
        const double x = (double)point[0] / (double)item->width;
        const double y = (double)point[1] / (double)item->height;
        const bool is_inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
        self->hidden_points += !is_inside && point[2] != 0;
        /* Where there is no place for the visibility, zeros mean that a point is missing. */
        const bool has_visibility = self->old->keypoints.numbers != 2;
        const bool is_given = is_inside && (has_visibility || point[2] != 0);
        self->occluded_points += !has_visibility && is_given && point[2] != 2;
        add_fraction(line, is_given ? x : 0);
        add_fraction(line, is_given ? y : 0);
        if (has_visibility)
            tu_text_printf(line, " %g", is_inside ? point[2] : 0);
    }
}

static void add_object(tu_yolo_lines *self, tu_text *lines, const tu_item *item, int64_t row,
                       int64_t number)
{
    double edges[4];
    bool is_outside = false;
    bool is_clipped = false;
    for (int i = 0; i < 4; i++) {
        const double edge = item->boxes[4 * row + i] / (double)(i % 2 ? item->height : item->width);
        edges[i] = fmin(fmax(edge, 0), 1);
        is_clipped |= edges[i] != edge;
    }
    for (int axis = 0; axis < 2; axis++) {
        const float *box = item->boxes + 4 * row + axis;
        const float extent = (float)(axis ? item->height : item->width);
        /* A box of no size may lie on the picture's edge; another must reach inside. */
        is_outside |=
            box[0] == box[2] ? box[0] < 0 || box[0] > extent : edges[axis + 2] <= edges[axis];
    }
    const bool is_crowd = tu_item_flag(item, "crowd", row);
    self->crowds += is_crowd;
    self->outside += !is_crowd && is_outside;
    if (is_crowd || is_outside)
        return;
    self->clipped += is_clipped;
    tu_text_printf(lines, "%" PRId64, number);
    add_fraction(lines, (edges[0] + edges[2]) / 2);
    add_fraction(lines, (edges[1] + edges[3]) / 2);
    add_fraction(lines, edges[2] - edges[0]);
    add_fraction(lines, edges[3] - edges[1]);
    add_keypoints(self, lines, item, row);
    tu_text_add(lines, "\n", 1);
}

static bool check_keypoints(int64_t each, const tu_yolo_description *old)
{
    return each <= 0 || old->keypoints.count == 0 || each == old->keypoints.count ||
           tu_fail("the objects have %" PRId64 " keypoints, but kpt_shape in %s has %" PRId64
                   "; write to another folder",
                   each, old->path, old->keypoints.count);
}

const tu_text *tu_yolo_lines_of(tu_yolo_lines *self, const tu_item *item, const int64_t *numbers)
{
    const tu_tensor *points = tu_record_get(item->record, "keypoints");
    const int64_t each = points && item->count > 0 ? points->shape.dim[1] : 0;
    if (!check_keypoints(each, self->old))
        return NULL;
    if (item->count > 0 && self->keypoints >= 0 && each != self->keypoints)
        return tu_fail_null("its objects have %" PRId64 " keypoints, but earlier ones %" PRId64,
                            each, self->keypoints);
    if (item->count > 0)
        self->keypoints = each;
    tu_text *lines = tu_text_new();
    for (int64_t i = 0; lines && i < item->count; i++)
        add_object(self, lines, item, i, numbers[item->labels[i]]);
    return lines;
}

const char *tu_yolo_lines_fields(const tu_yolo_lines *self)
{
    (void)self;
    return "crowd|keypoints";
}

bool tu_yolo_lines_settle(tu_yolo_lines *self, bool replaces_all, tu_yolo_description *now)
{
    if (!check_keypoints(self->keypoints, now))
        return false;
    if (self->keypoints > 0)
        now->keypoints =
            (tu_yolo_keypoints){self->keypoints, self->old->keypoints.numbers == 2 ? 2 : 3};
    if (self->keypoints != 0 || now->keypoints.count == 0)
        return true;
    if (replaces_all)
        now->keypoints = (tu_yolo_keypoints){0};
    else
        tu_warn("the new objects lack the keypoints of kpt_shape in %s", now->path);
    return true;
}

bool tu_yolo_lines_are_stale(const tu_yolo_lines *self)
{
    (void)self;
    return false;
}

const tu_text *tu_yolo_lines_revise(const tu_yolo_lines *self, char *text, const int64_t *changes,
                                    size_t count)
{
    (void)self;
    tu_text *lines = tu_text_new();
    for (const char *line = NULL; lines && (line = tu_next_line(&text));) {
        char *rest = NULL;
        const size_t number = strtoull(line, &rest, 10);
        if (number >= count)
            return tu_fail_null("it was changed by another program");
        if (*line)
            tu_text_printf(lines, "%" PRId64 "%s\n", changes[number], rest);
    }
    return lines;
}

void tu_yolo_lines_report(const tu_yolo_lines *self)
{
    if (self->crowds > 0)
        tu_warn("yolo cannot hold crowds: %" PRId64 " boxes were left out", self->crowds);
    if (self->outside > 0)
        tu_warn("%" PRId64 " boxes were left out, being outside their pictures or of negative size",
                self->outside);
    if (self->clipped > 0)
        tu_warn("%" PRId64 " boxes were clipped to their pictures", self->clipped);
    if (self->hidden_points > 0)
        tu_warn("%" PRId64 " keypoints outside their pictures were left out", self->hidden_points);
    if (self->occluded_points > 0)
        tu_warn("%" PRId64 " keypoints became visible, as kpt_shape in %s has no visibility",
                self->occluded_points, self->old->path);
}
