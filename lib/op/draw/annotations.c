#include "op/draw/annotations.h"

#include "op/box/fields.h"
#include "op/draw/colour.h"
#include "op/draw/lettering.h"
#include "op/draw/skeleton.h"
#include "op/mask/lookup.h"
#include "op/mask/outlines.h"

enum { UNLABELLED = 255, MOST_MASK_CLASSES = 24, MOST_TAGS = 300 };

static const double mask_opacity = 0.45;

typedef struct {
    tu_canvas canvas; /* Clipped to the image. */
    tu_rect area;
    const tu_record *sample;
    tu_canvas_point zoom;
    int64_t thickness;
    int64_t classes_seen[MOST_MASK_CLASSES]; /* Places in `mask` where each first occurs. */
    size_t class_count;
    tu_rect tags[MOST_TAGS];
    size_t tag_count;
} scene;

static bool check_field(const tu_record *sample, const char *name, int rank, tu_range last,
                        const char *shape)
{
    const tu_tensor *field = tu_record_get(sample, name);
    if (!field || (field->count == 0 && rank > 1))
        return true;
    if (field->dtype == TU_TEXT || field->shape.rank != rank ||
        field->shape.dim[rank - 1] < last.begin || field->shape.dim[rank - 1] >= last.end)
        return tu_fail("'%s' must be numbers of shape %s, not %s of shape %s", name, shape,
                       tu_dtype_name(field->dtype), TU_SHAPE_TEXT(&field->shape));
    return true;
}

bool tu_check_annotations(const tu_record *sample)
{
    const tu_range any = {0, INT64_MAX};
    const tu_tensor *boxes = tu_record_get(sample, "boxes");
    return check_field(sample, "boxes", 2, (tu_range){4, 5}, "N,4") &&
           check_field(sample, "mask", 2, any, "H,W") &&
           check_field(sample, "masks", 3, any, "N,H,W") &&
           check_field(sample, "keypoints", 3, (tu_range){2, 4}, "N,K,3") &&
           check_field(sample, TU_POLYGONS, 3, (tu_range){2, 3}, "N,P,2") &&
           check_field(sample, TU_RUNS, 2, any, "N,R") &&
           check_field(sample, TU_BOX_PARTS, 3, (tu_range){4, 5}, "N,M,4") &&
           (!boxes || boxes->count == 0 || tu_check_box_fields(sample, boxes->shape.dim[0]));
}

/* The rows of a field that passed the check. */
static int64_t rows_of(const tu_tensor *field)
{
    return field && field->count > 0 ? field->shape.dim[0] : 0;
}

static int64_t class_at(const tu_tensor *labels, int64_t row)
{
    const double label = tu_shown_at(labels, row);
    return fabs(label) < 0x1p62 ? (int64_t)label : -1;
}

const char *tu_class_name(const tu_record *sample, const tu_tensor *labels, int64_t row)
{
    const tu_tensor *classes = tu_record_get(sample, "classes");
    const int64_t label = class_at(labels, row);
    if (classes && label >= 0 && label < classes->count &&
        (double)label == tu_shown_at(labels, row))
        return tu_string_at(classes, label);
    return tu_string_at(labels, row);
}

/* A name that the font lacks would look like any other such, so the number stands in. */
static const char *legible_name(const scene *self, const tu_tensor *labels, int64_t row)
{
    const char *name = tu_class_name(self->sample, labels, row);
    return name && !tu_can_letter(&self->canvas, name) ? tu_string_at(labels, row) : name;
}

/* A field with one value for each object, or NULL. */
static const tu_tensor *per_object(const scene *self, const char *name, int64_t row)
{
    const tu_tensor *field = tu_record_get(self->sample, name);
    return field && field->count > row && field->count == field->shape.dim[0] ? field : NULL;
}

static tu_colour object_colour(const scene *self, int64_t row)
{
    const tu_tensor *labels = per_object(self, "labels", row);
    return tu_distinct_colour(labels && labels->dtype != TU_TEXT ? class_at(labels, row) : row);
}

/* Which of a mask's `length` rows or columns lies under one of the `shown`, or just outside. */
static int64_t index_under(int64_t pixel, int64_t shown, int64_t length)
{
    return (2 * tu_clamp(pixel, 0, shown - 1) + 1) * length / (2 * shown);
}

/* The flat position in an H,W mask that lies under a pixel. */
static int64_t place_under(const scene *self, const tu_tensor *mask, int64_t x, int64_t y)
{
    const int64_t *dim = mask->shape.dim;
    return index_under(y, self->area.height, dim[0]) * dim[1] +
           index_under(x, self->area.width, dim[1]);
}

/* An instance's mask may be soft; a mask of classes gives 0 where nothing is to be drawn. */
static int64_t region_at(const tu_tensor *mask, int64_t place, bool is_instance)
{
    if (is_instance)
        return tu_shown_at(mask, place) >= 0.5;
    const int64_t label = class_at(mask, place);
    return label < 0 || label == UNLABELLED ? 0 : label;
}

static void note_class(scene *self, const tu_tensor *mask, int64_t place)
{
    for (size_t i = 0; i < self->class_count; i++) {
        if (class_at(mask, self->classes_seen[i]) == class_at(mask, place))
            return;
    }
    if (self->class_count < MOST_MASK_CLASSES)
        self->classes_seen[self->class_count++] = place;
}

/* Tints each region and outlines it. `row` is the instance's, or -1 for a mask of classes. */
static void draw_mask(scene *self, const tu_tensor *mask, int64_t row)
{
    static const int neighbours[][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const bool is_instance = row >= 0;
    const tu_colour own = is_instance ? object_colour(self, row) : 0;
    for (int64_t y = 0; y < self->area.height; y++) {
        for (int64_t x = 0; x < self->area.width; x++) {
            const int64_t place = place_under(self, mask, x, y);
            const int64_t region = region_at(mask, place, is_instance);
            if (region == 0)
                continue;
            bool is_edge = false;
            for (size_t i = 0; i < TU_COUNT(neighbours) && !tu_is_terminal(&self->canvas); i++) {
                const int64_t next =
                    place_under(self, mask, x + neighbours[i][0], y + neighbours[i][1]);
                is_edge |= region_at(mask, next, is_instance) != region;
            }
            if (!is_instance)
                note_class(self, mask, place);
            tu_draw_pixel(&self->canvas, self->area.x + x, self->area.y + y,
                          is_instance ? own : tu_distinct_colour(region),
                          is_edge ? 1 : mask_opacity);
        }
    }
}

/* Those of the shown rows or columns that may lie over a range of a mask's. */
static tu_range pixels_over(tu_range range, int64_t shown, int64_t length)
{
    return (tu_range){range.begin * shown / length, tu_ceil_div(range.end * shown, length)};
}

/* Which of the pixels that lie over these columns, in one shown row, are foreground. */
static void look_up_row(const scene *self, const tu_rle_lookup *runs, const int64_t *columns,
                        int64_t count, int64_t y, bool *flags)
{
    const int64_t row = index_under(y, self->area.height, runs->height);
    for (int64_t i = 0; i < count; i++)
        flags[i] = tu_rle_has(runs, columns[i], row);
}

/* As draw_mask, but only within the runs' bounds. Three rows are at hand, each with a pixel to
 * spare at either end. */
static bool draw_runs(const scene *self, const tu_rle *mask, tu_colour colour)
{
    const tu_rect *area = &self->area;
    tu_rle_lookup runs;
    if (!tu_rle_lookup_open(mask, &runs))
        return false;
    const tu_range rows = pixels_over(runs.bounds.rows, area->height, mask->height);
    const tu_range across = pixels_over(runs.bounds.columns, area->width, mask->width);
    const int64_t count = across.end - across.begin + 2;
    int64_t *columns = tu_alloc((size_t)count, sizeof *columns);
    bool *flags = tu_alloc(3 * (size_t)count, sizeof *flags);
    if (!columns || !flags)
        return false;
    for (int64_t i = 0; i < count; i++)
        columns[i] = index_under(across.begin + i - 1, area->width, mask->width);
    for (int64_t y = rows.begin - 2; y < rows.end; y++) {
        const bool *above = flags + (y + 2) % 3 * count;
        const bool *row = flags + (y + 3) % 3 * count;
        bool *below = flags + (y + 4) % 3 * count;
        look_up_row(self, &runs, columns, count, y + 1, below);
        for (int64_t i = 1; y >= rows.begin && i < count - 1; i++) {
            const bool is_inner = row[i - 1] && row[i + 1] && above[i] && below[i];
            if (row[i])
                tu_draw_pixel(&self->canvas, area->x + across.begin + i - 1, area->y + y, colour,
                              is_inner || tu_is_terminal(&self->canvas) ? mask_opacity : 1);
        }
    }
    return true;
}

/* An object's row of `masks`, or without that field its outline. */
static bool draw_instances(scene *self, const tu_shape *shown)
{
    const tu_tensor *masks = tu_record_get(self->sample, "masks");
    for (int64_t row = 0; row < rows_of(masks); row++) {
        const tu_tensor *one = tu_tensor_row(masks, row);
        if (!one)
            return false;
        draw_mask(self, one, row);
    }
    int64_t height = 0;
    int64_t width = 0;
    if (!tu_picture_size(self->sample, &height, &width) || height == 0 || width == 0) {
        height = shown->dim[0];
        width = shown->dim[1];
    }
    for (int64_t row = 0; rows_of(masks) == 0 && row < tu_outline_rows(self->sample); row++) {
        TU_SCOPE;
        tu_outline outline;
        tu_rle mask;
        if (!tu_outline_at(self->sample, row, height, width, &outline) ||
            !tu_outline_mask(&outline, height, width, &mask) ||
            !draw_runs(self, &mask, object_colour(self, row)))
            return false;
    }
    return true;
}

/* The pixels that a box covers, at least one and kept near the area; none if it has a NaN. */
static tu_rect box_rect(const scene *self, const tu_tensor *boxes, int64_t row)
{
    int64_t edges[2][2];
    for (int axis = 0; axis < 2; axis++) {
        const double zoom = axis ? self->zoom.y : self->zoom.x;
        const double far = (double)(2 * (axis ? self->area.height : self->area.width) + 64);
        const double a = tu_shown_at(boxes, 4 * row + axis) * zoom;
        const double b = tu_shown_at(boxes, 4 * row + axis + 2) * zoom;
        if (isnan(a) || isnan(b))
            return (tu_rect){0};
        edges[axis][0] = llrint(fmin(fmax(fmin(a, b), -far), far));
        edges[axis][1] = tu_max(llrint(fmin(fmax(fmax(a, b), -far), far)), edges[axis][0] + 1);
    }
    return (tu_rect){self->area.x + edges[0][0], self->area.y + edges[1][0],
                     edges[0][1] - edges[0][0], edges[1][1] - edges[1][0]};
}

/* Thinner than a box, in its colour. */
static void draw_parts(const scene *self, const tu_tensor *parts)
{
    for (int64_t i = 0; i < parts->count / 4; i++)
        tu_draw_frame(&self->canvas, box_rect(self, parts, i), tu_max(self->thickness / 2, 1),
                      object_colour(self, i / parts->shape.dim[1]));
}

static bool draw_poses(const scene *self, const tu_tensor *keypoints)
{
    const tu_tree *classes = tu_class_attributes(self->sample);
    const tu_pose_place place = {
        {(double)self->area.x, (double)self->area.y}, self->zoom, (double)self->thickness};
    for (int64_t row = rows_of(keypoints) - 1; row >= 0; row--) {
        TU_SCOPE;
        const tu_tensor *labels = per_object(self, "labels", row);
        const char *name = labels ? tu_class_name(self->sample, labels, row) : NULL;
        const tu_tensor *pose = tu_tensor_row(keypoints, row);
        tu_skeleton skeleton;
        if (!pose || !tu_skeleton_of(classes, name, pose->shape.dim[0], &skeleton))
            return false;
        tu_draw_pose(&self->canvas, &place, pose, &skeleton);
    }
    return true;
}

static int64_t covered_by_tags(const scene *self, tu_rect patch)
{
    int64_t covered = 0;
    for (size_t i = 0; i < self->tag_count; i++) {
        const tu_rect overlap = tu_rect_overlap(patch, self->tags[i]);
        covered += overlap.width * overlap.height;
    }
    return covered;
}

/* Puts a tag at the first of a box's edges where no earlier tag is; failing that, nowhere. */
static void place_tag(scene *self, tu_rect box, const char *text, tu_colour colour)
{
    const tu_rect *area = &self->area;
    tu_rect patch = tu_tag_size(&self->canvas, text);
    const int64_t tops[] = {box.y - patch.height, box.y, box.y + box.height - patch.height,
                            box.y + box.height};
    for (size_t i = 0; i < 2 * TU_COUNT(tops) && self->tag_count < MOST_TAGS; i++) {
        const int64_t left = i < TU_COUNT(tops) ? box.x : box.x + box.width - patch.width;
        patch.x = tu_clamp(left, area->x, area->x + area->width - patch.width);
        patch.y =
            tu_clamp(tops[i % TU_COUNT(tops)], area->y, area->y + area->height - patch.height);
        if (tu_is_terminal(&self->canvas))
            patch.y -= patch.y % 2;
        if (covered_by_tags(self, patch) == 0) {
            self->tags[self->tag_count++] = patch;
            tu_draw_tag(&self->canvas, patch, text, colour);
            return;
        }
    }
}

static bool tag_box(scene *self, const tu_tensor *boxes, int64_t row)
{
    TU_SCOPE;
    const tu_tensor *labels = per_object(self, "labels", row);
    const tu_tensor *scores = per_object(self, "scores", row);
    const tu_rect shown = tu_rect_overlap(box_rect(self, boxes, row), self->area);
    if ((!labels && !scores) || shown.width == 0 || shown.height == 0)
        return true;
    const char *text = labels ? legible_name(self, labels, row) : "";
    if (text && scores)
        text = tu_sprintf("%s%s%.2f", text, labels ? " " : "", tu_shown_at(scores, row));
    if (text)
        place_tag(self, shown, text, object_colour(self, row));
    return text;
}

/* A key to the mask's colours, up the left edge. Where boxes or the image have labels of their own,
 * `classes` names those, and the mask may well count differently. */
static bool tag_mask_classes(scene *self, const tu_tensor *mask)
{
    const bool has_names =
        !tu_record_get(self->sample, "labels") && !tu_record_get(self->sample, "label");
    const int64_t line = tu_line_height(&self->canvas);
    tu_rect below = {self->area.x, self->area.y + self->area.height, 0, 0};
    for (size_t i = 0; i < self->class_count && below.y > self->area.y; i++, below.y -= line) {
        const int64_t place = self->classes_seen[i];
        const char *name = has_names ? legible_name(self, mask, place) : tu_string_at(mask, place);
        if (!name)
            return false;
        place_tag(self, below, name, tu_distinct_colour(class_at(mask, place)));
    }
    return true;
}

bool tu_draw_annotations(const tu_canvas *canvas, tu_rect area, const tu_panel *panel,
                         const char *corner, const tu_look *look)
{
    TU_SCOPE;
    const int64_t *dim = panel->values->shape.dim;
    scene self = {
        .canvas = tu_canvas_within(canvas, area),
        .area = area,
        .sample = panel->sample,
        .zoom = {(double)area.width / (double)dim[1], (double)area.height / (double)dim[0]},
        .thickness = tu_max(lrint(1.2 * canvas->text_scale), 1)};
    const tu_tensor *mask = tu_record_get(self.sample, "mask");
    const tu_tensor *parts = tu_record_get(self.sample, TU_BOX_PARTS);
    const tu_tensor *boxes = tu_record_get(self.sample, "boxes");
    const tu_tensor *keypoints = tu_record_get(self.sample, "keypoints");
    if (rows_of(mask) > 0)
        draw_mask(&self, mask, -1);
    if (!draw_instances(&self, &panel->values->shape))
        return false;
    if (rows_of(parts) > 0)
        draw_parts(&self, parts);
    for (int64_t row = rows_of(boxes) - 1; row >= 0; row--)
        tu_draw_frame(&self.canvas, box_rect(&self, boxes, row), self.thickness,
                      object_colour(&self, row));
    if (rows_of(keypoints) > 0 && !draw_poses(&self, keypoints))
        return false;
    if (*corner)
        place_tag(&self, (tu_rect){area.x, area.y, 0, 0}, corner, canvas->paper);
    for (int64_t row = 0; row < rows_of(boxes) && !look->hides_labels; row++) {
        if (!tag_box(&self, boxes, row))
            return false;
    }

    return look->hides_labels || !mask || tag_mask_classes(&self, mask);
}
