/* Ultralytics leaves out a whole picture if a box or a keypoint of it is more than 0.01 outside. */
#include "dataset/yolo/object.h"

#include <inttypes.h>
#include <math.h>

#include "core/detected.h"
#include "core/element.h"
#include "op/cast.h"
#include "op/mask/rectangle.h"
#include "op/mask/trace.h"

static const tu_loss lost_crowds = {"yolo cannot hold crowds: ", " boxes were left out",
                                    "remove those first"};
static const tu_loss lost_outside = {
    "", " boxes were left out, being outside their pictures or of negative size",
    "run tbox clip first"};
static const tu_loss lost_edges = {"", " boxes were clipped to their pictures",
                                   "run tbox clip first"};
static const tu_loss lost_points = {"", " keypoints outside their pictures were left out",
                                    "make their visibility 0 first"};
static const tu_loss lost_visibility = {"",
                                        " keypoints became visible, as kpt_shape has no visibility",
                                        "make their visibility 0 or 2 first"};
static const tu_loss no_outline = {"", " objects have no outline, and got their boxes as polygons"};

/* Which of x0, y0, x1, y1 each number of a box's polygon is. */
static const int BOX_CORNERS[] = {0, 1, 2, 1, 2, 3, 0, 3};

/* Ten decimals bring every pixel coordinate back. */
static void add_fraction(tu_text *line, double value)
{
    tu_text_printf(line, " %.10f", fabs(value) < 5e-11 ? 0 : value);
    while (!line->failed && line->data[line->length - 1] == '0')
        line->length--;
    if (!line->failed && line->data[line->length - 1] == '.')
        line->length--;
}

/* Without a visibility, Ultralytics takes any point that is not negative as given. */
static void add_missing_point(tu_text *line, const tu_yolo_form *form)
{
    tu_text_printf(line, form->keypoints.numbers == 2 ? " -0.005 -0.005" : " 0 0 0");
}

/* Training would take a predicted keypoint of any confidence for a label. */
static float visibility_of(const tu_yolo_form *form, const tu_item *item, float given)
{
    if (form->has_scores || given <= 0 || given >= 1 || !tu_record_get(item->record, "scores"))
        return given;
    return given < .5F ? 0 : 2;
}

static void add_keypoints(tu_text *line, const tu_yolo_form *form, const tu_item *item, int64_t row)
{
    static const double off_origin = 1e-10; /* Zeros are a missing point to other readers. */
    const tu_tensor *all = tu_record_get(item->record, "keypoints");
    const bool has_visibility = form->keypoints.numbers == 3;
    for (int64_t k = 0; k < form->keypoints.count; k++) {
        const float *point = all && all->count > 0
                                 ? (const float *)all->data + 3 * (row * form->keypoints.count + k)
                                 : (const float[3]){0};
        const double x = (double)point[0] / (double)item->width;
        const double y = (double)point[1] / (double)item->height;
        const bool is_inside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
        const float visibility = visibility_of(form, item, point[2]);
        if (!is_inside && visibility != 0)
            tu_item_loses(item, &lost_points, NULL);
        if (!is_inside || (!has_visibility && visibility == 0)) {
            add_missing_point(line, form);
            continue;
        }
        if (!has_visibility && visibility != 2)
            tu_item_loses(item, &lost_visibility, NULL);
        add_fraction(line, has_visibility ? x : fmax(x, y < off_origin ? off_origin : 0));
        add_fraction(line, y);
        if (has_visibility)
            tu_text_printf(line, " %g", visibility);
    }
}

/* The edges are fractions. */
static void add_edges(tu_text *line, const tu_yolo_form *form, const double edges[4])
{
    const double box[] = {(edges[0] + edges[2]) / 2, (edges[1] + edges[3]) / 2, edges[2] - edges[0],
                          edges[3] - edges[1]};
    const bool is_polygon = tu_yolo_has_outlines(form->task);
    for (size_t i = 0; i < (is_polygon ? TU_COUNT(BOX_CORNERS) : TU_COUNT(box)); i++)
        add_fraction(line, is_polygon ? edges[BOX_CORNERS[i]] : box[i]);
}

void tu_yolo_add_bare_box(tu_text *lines, const tu_yolo_form *form, const double box[4])
{
    add_edges(lines, form,
              (double[]){box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2,
                         box[1] + box[3] / 2});
    for (int64_t k = 0; k < form->keypoints.count; k++)
        add_missing_point(lines, form);
}

static double extent(const tu_item *item, size_t axis)
{
    return (double)(axis % 2 ? item->height : item->width);
}

/* Ultralytics looks at the upright box around the corners, so these may stick out. */
static bool is_accepted(const double corners[8], const tu_item *item)
{
    for (size_t axis = 0; axis < 2; axis++) {
        const double *at = corners + axis;
        const double low = fmin(fmin(at[0], at[2]), fmin(at[4], at[6])) / extent(item, axis);
        const double high = fmax(fmax(at[0], at[2]), fmax(at[4], at[6])) / extent(item, axis);
        if (low + high < 0 || low + high > 2 || high - low > 1.009)
            return false;
    }
    return true;
}

/* For a rectangle that sticks out too far. The upright one holds all of the object, but says little
 * of a slender one, which loses only its tips if the corners are moved in. */
static void shrink_rectangle(const tu_item *item, const tu_polygon *object, double corners[8])
{
    double box[4];
    tu_outline_bounds(&(tu_outline){object, 1}, box);
    const bool is_slender =
        (box[2] - box[0]) * (box[3] - box[1]) > 2 * tu_polygon_area(&(tu_polygon){corners, 4});
    for (size_t i = 0; i < 8; i++)
        corners[i] = is_slender ? fmin(fmax(corners[i], 0), extent(item, i)) : box[BOX_CORNERS[i]];
}

/* The polygon for the line; it has no corner if the box must do. */
static bool find_polygon(const tu_yolo_form *form, const tu_item *item, const tu_outline *outline,
                         tu_polygon *polygon)
{
    const bool is_oriented = form->task == TU_YOLO_OBB;
    if (is_oriented && outline->polygon_count == 1 && outline->polygons->count == 4 &&
        is_accepted(outline->polygons->corners, item)) {
        *polygon = *outline->polygons;
        return true;
    }
    if (!tu_single_polygon(outline, item->height, item->width, polygon))
        return false;
    if (!is_oriented || polygon->count == 0)
        return true;
    double *corners = tu_alloc(8, sizeof *corners);
    if (!corners || !tu_smallest_rectangle(polygon, corners))
        return false;
    if (!is_accepted(corners, item))
        shrink_rectangle(item, polygon, corners);
    *polygon = (tu_polygon){corners, 4};
    return true;
}

static const tu_tensor *column(const tu_item *item, const char *name, tu_dtype dtype)
{
    tu_tensor *given = tu_record_need(item->record, name);
    if (given && given->count != item->count)
        return tu_fail_null("%s must have one number for each box", name);
    const tu_tensor *values =
        given ? (dtype == TU_I64 ? tu_convert_exactly : tu_convert)(given, dtype) : NULL;
    return values || !given ? values : tu_fail_in_null("%s", name);
}

static bool add_columns(tu_text *line, const tu_yolo_form *form, const tu_item *item, int64_t row)
{
    const tu_tensor *scores = form->has_scores ? column(item, "scores", TU_F32) : NULL;
    const tu_tensor *tracks = form->has_tracks ? column(item, TU_TRACKS, TU_I64) : NULL;
    if ((form->has_scores && !scores) || (form->has_tracks && !tracks))
        return false;
    if (scores)
        tu_text_printf(line, " %s", tu_number_at(scores, row).text);
    if (tracks && ((const int64_t *)tracks->data)[row] >= 0)
        tu_text_printf(line, " %" PRId64, ((const int64_t *)tracks->data)[row]);
    return true;
}

/* Gives the box's edges as fractions within the picture. False if it lies outside. */
static bool clip_box(const tu_item *item, int64_t row, double edges[4], bool *is_clipped)
{
    const float *box = item->boxes + 4 * row;
    for (size_t i = 0; i < 4; i++) {
        edges[i] = fmin(fmax(box[i] / extent(item, i), 0), 1);
        *is_clipped |= edges[i] != box[i] / extent(item, i);
    }
    for (size_t axis = 0; axis < 2; axis++) {
        /* A box of no size may lie on the picture's edge; another must reach inside. */
        if (box[axis] == box[axis + 2] ? box[axis] < 0 || box[axis] > extent(item, axis)
                                       : edges[axis + 2] <= edges[axis])
            return false;
    }
    return true;
}

bool tu_yolo_add_object(tu_text *lines, const tu_yolo_form *form, const tu_item *item, int64_t row,
                        int64_t number)
{
    TU_SCOPE;
    double edges[4];
    bool is_clipped = false;
    const bool is_crowd = tu_item_flag(item, "crowd", row);
    if (is_crowd || !clip_box(item, row, edges, &is_clipped)) {
        tu_item_loses(item, is_crowd ? &lost_crowds : &lost_outside, NULL);
        return true;
    }
    tu_outline outline;
    tu_polygon polygon = {0};
    if (tu_yolo_has_outlines(form->task) &&
        (!tu_object_outline(item->record, row, item->height, item->width, &outline) ||
         !find_polygon(form, item, &outline, &polygon)))
        return false;
    /* A model's boxes often stick out by a hair. */
    if (is_clipped && !(form->task == TU_YOLO_OBB && polygon.count > 0) &&
        !tu_is_detected(item->record))
        tu_item_loses(item, &lost_edges, NULL);
    /* The source has nothing that the polygon lacks. */
    if (form->task == TU_YOLO_SEGMENT && polygon.count == 0)
        tu_lose(item->losses, &no_outline, NULL, NULL);
    tu_text_printf(lines, "%" PRId64, number);
    if (polygon.count == 0)
        add_edges(lines, form, edges);
    for (size_t i = 0; i < 2 * polygon.count; i++)
        add_fraction(lines, polygon.corners[i] / extent(item, i));
    add_keypoints(lines, form, item, row);
    if (!add_columns(lines, form, item, row))
        return false;
    tu_text_add(lines, "\n", 1);
    return true;
}
