#include "op/box/oriented.h"

#include <math.h>
#include <string.h>

#include "core/element.h"
#include "core/tape.h"
#include "op/box/geometry.h"
#include "op/box/rowwise.h"
#include "op/cast.h"
#include "op/layout.h"
#include "op/mask/rectangle.h"
#include "syntax/tree.h"

/* Each of at most four cuts adds up to half as many corners again. */
enum { MOST_CORNERS = 20 };

typedef struct {
    double x;
    double y;
} point;

/* Twice the area of a triangle, signed by the way that it turns. */
static double turn(point a, point b, point c)
{
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static double signed_area(const point *corners, int count)
{
    double twice = 0;
    for (int i = 2; i < count; i++)
        twice += turn(corners[0], corners[i - 1], corners[i]);
    return twice / 2;
}

/* Far from the origin, small boxes would lose their digits. */
static void load_corners(const double corners[8], const double origin[2], point loaded[4])
{
    for (size_t i = 0; i < 4; i++)
        loaded[i] = (point){corners[2 * i] - origin[0], corners[2 * i + 1] - origin[1]};
}

/* Keeps what lies on the side of a line to which `sign` turns. Returns the corners that are left.
 */
static int cut(point *corners, int count, const point line[2], double sign)
{
    point kept[MOST_CORNERS];
    int length = 0;
    for (int i = 0; i < count; i++) {
        const point from = corners[i];
        const point to = corners[(i + 1) % count];
        const double before = sign * turn(line[0], line[1], from);
        const double after = sign * turn(line[0], line[1], to);
        if (before >= 0)
            kept[length++] = from;
        if ((before < 0 && after > 0) || (before > 0 && after < 0)) {
            const double share = before / (before - after);
            kept[length++] =
                (point){from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
        }
    }
    memcpy(corners, kept, (size_t)length * sizeof *kept);
    return length;
}

/* The area of a quadrilateral within a convex window, with the sign of the window's own. */
static double area_within(const point quadrilateral[4], const point *window, int sides)
{
    const double area = signed_area(window, sides);
    point corners[MOST_CORNERS];
    memcpy(corners, quadrilateral, 4 * sizeof *corners);
    int count = area == 0 ? 0 : 4;
    for (int i = 0; i < sides && count > 0; i++)
        count =
            cut(corners, count, (point[]){window[i], window[(i + 1) % sides]}, copysign(1, area));
    return copysign(signed_area(corners, count), area);
}

static bool is_convex(const point corners[4])
{
    int balance = 0;
    for (int i = 0; i < 4; i++) {
        const double bend = turn(corners[i], corners[(i + 1) % 4], corners[(i + 2) % 4]);
        balance += (bend > 0) - (bend < 0);
    }
    return balance == 4 || balance == -4;
}

double tu_oriented_area(const double corners[8])
{
    point loaded[4];
    load_corners(corners, corners, loaded);
    return fabs(signed_area(loaded, 4));
}

double tu_oriented_intersection(const double a[8], const double b[8])
{
    const double areas[2] = {tu_oriented_area(a), tu_oriented_area(b)};
    if (!(areas[0] > 0 && areas[1] > 0))
        return 0;
    point p[4];
    point q[4];
    load_corners(a, a, p);
    load_corners(b, a, q);
    /* Any quadrilateral is the sum or the difference of two triangles. */
    const double common =
        is_convex(q) ? area_within(p, q, 4)
                     : area_within(p, q, 3) + area_within(p, (point[]){q[0], q[2], q[3]}, 3);
    return fmin(fabs(common), fmin(areas[0], areas[1]));
}

double tu_oriented_iou(const double a[8], const double b[8])
{
    const double common = tu_oriented_intersection(a, b);
    return common > 0 ? common / (tu_oriented_area(a) + tu_oriented_area(b) - common) : 0;
}

typedef struct {
    point mean;
    double xx;
    double yy;
    double xy;
} gaussian;

/* Of the points of a parallelogram. Any other has the means of its opposite sides. */
static gaussian gaussian_of(const double c[8])
{
    const point u = {(c[2] - c[0] + c[4] - c[6]) / 2, (c[3] - c[1] + c[5] - c[7]) / 2};
    const point v = {(c[6] - c[0] + c[4] - c[2]) / 2, (c[7] - c[1] + c[5] - c[3]) / 2};
    return (gaussian){{(c[0] + c[2] + c[4] + c[6]) / 4, (c[1] + c[3] + c[5] + c[7]) / 4},
                      (u.x * u.x + v.x * v.x) / 12,
                      (u.y * u.y + v.y * v.y) / 12,
                      (u.x * u.y + v.x * v.y) / 12};
}

static double determinant(const gaussian *g)
{
    return fmax(g->xx * g->yy - g->xy * g->xy, 0);
}

double tu_probiou(const double a[8], const double b[8])
{
    const gaussian p = gaussian_of(a);
    const gaussian q = gaussian_of(b);
    const gaussian sum = {
        {p.mean.x - q.mean.x, p.mean.y - q.mean.y}, p.xx + q.xx, p.yy + q.yy, p.xy + q.xy};
    const double spread = sqrt(determinant(&p) * determinant(&q));
    if (!(spread > 0))
        return 0;
    const point gap = sum.mean;
    const double squared =
        sum.xx * gap.y * gap.y + sum.yy * gap.x * gap.x - 2 * sum.xy * gap.x * gap.y;
    const double bhattacharyya =
        squared / (4 * determinant(&sum)) + log(determinant(&sum) / (4 * spread)) / 2;
    return 1 - sqrt(-expm1(-fmax(bhattacharyya, 0)));
}

/* Along either axis, the distance is at least gap^2 / 4 over the sum of the variances. */
void tu_probiou_reach(const double corners[8], double least, double box[4])
{
    static const double beyond_rounding = 40;
    const gaussian g = gaussian_of(corners);
    const double distance = fmin(-log(least * (2 - least)), beyond_rounding);
    const point half = {2 * sqrt(distance * g.xx), 2 * sqrt(distance * g.yy)};
    const double around[4] = {g.mean.x - half.x, g.mean.y - half.y, g.mean.x + half.x,
                              g.mean.y + half.y};
    memcpy(box, around, sizeof around);
}

void tu_corners_of_box(const double box[4], double corners[8])
{
    const double around[8] = {box[0], box[1], box[2], box[1], box[2], box[3], box[0], box[3]};
    memcpy(corners, around, sizeof around);
}

void tu_oriented_bounds(const double corners[8], double box[4])
{
    tu_outline_bounds(&(tu_outline){&(tu_polygon){corners, 4}, 1}, box);
}

bool tu_is_nearly_parallelogram(const double corners[8])
{
    const double *at = corners;
    const double gap = hypot(at[0] + at[4] - at[2] - at[6], at[1] + at[5] - at[3] - at[7]);
    return gap <= .05 * (hypot(at[0] - at[4], at[1] - at[5]) + hypot(at[2] - at[6], at[3] - at[7]));
}

/* The rows of box_polygons, across any axes of a batch. */
typedef struct {
    const double *values;
    int64_t length; /* Of a row, in corners. */
    int64_t count;
} polygon_rows;

/* There are none unless the field has a row for each box. */
static bool find_rows(const tu_record *record, const tu_tensor *boxes, polygon_rows *rows)
{
    tu_tensor *field = tu_record_get(record, TU_POLYGONS);
    const int leading = boxes ? boxes->shape.rank - 1 : 0;
    *rows = (polygon_rows){0};
    if (!field || field->count == 0 || leading < 1 || field->shape.rank != leading + 2 ||
        field->shape.dim[leading + 1] != 2 ||
        memcmp(field->shape.dim, boxes->shape.dim, (size_t)leading * sizeof *boxes->shape.dim) != 0)
        return true;
    if (!(field = tu_convert(field, TU_F64)))
        return tu_fail_in(TU_POLYGONS);
    *rows = (polygon_rows){field->data, field->shape.dim[leading],
                           tu_shape_product(&field->shape, 0, leading)};
    return true;
}

/* Gathers the corners of all of a row's polygons, and returns their number. */
static size_t gather(const polygon_rows *rows, int64_t row, double *corners)
{
    size_t count = 0;
    for (int64_t i = 0; i < rows->length; i++) {
        const double *at = rows->values + 2 * (row * rows->length + i);
        if (isfinite(at[0]) && isfinite(at[1]))
            memcpy(corners + 2 * count++, at, 2 * sizeof *at);
    }
    return count;
}

static bool look_oriented(const polygon_rows *rows, double *scratch)
{
    int64_t balance = 0;
    for (int64_t row = 0; row < rows->count; row++) {
        const size_t count = gather(rows, row, scratch);
        if (count != 0 && count != 4)
            return false;
        if (count == 4)
            balance += tu_is_nearly_parallelogram(scratch) ? 1 : -1;
    }
    return balance > 0;
}

static const char *declared_task(const tu_record *record)
{
    const tu_tensor *field = tu_record_get(record, TU_DATASET_ATTRIBUTES);
    if (!field || field->dtype != TU_TEXT || field->count == 0 || tu_text_at(field, 0).size == 0)
        return NULL;
    return tu_tree_text(tu_tree_get(tu_tree_from_json(tu_text_at(field, 0)), "yolo"), "task");
}

static bool has_runs(const tu_record *record)
{
    const tu_tensor *runs = tu_record_get(record, TU_RUNS);
    return runs && runs->count > 0;
}

bool tu_find_oriented(const tu_record *record, tu_tensor **corners)
{
    polygon_rows rows;
    *corners = NULL;
    if (!find_rows(record, tu_record_get(record, "boxes"), &rows))
        return false;
    if (rows.count == 0)
        return true;
    double *scratch = tu_scratch((size_t)rows.length * 2 * sizeof *scratch);
    if (!scratch)
        return false;
    const char *task = declared_task(record);
    const int said = task ? tu_choice_index("obb|segment", task) : -1;
    const bool is_oriented =
        said < 0 ? !has_runs(record) && look_oriented(&rows, scratch) : said == 0;
    return !is_oriented || (*corners = tu_corners_of_objects(record));
}

tu_tensor *tu_corners_of_objects(const tu_record *record)
{
    tu_tensor *boxes = tu_convert(tu_as_boxes(tu_record_need(record, "boxes")), TU_F64);
    polygon_rows rows;
    if (!boxes || !find_rows(record, boxes, &rows))
        return NULL;
    tu_shape shape = boxes->shape;
    const int64_t width = shape.dim[shape.rank - 1];
    shape.dim[shape.rank - 1] = TU_ORIENTED_WIDTH;
    tu_tensor *all = tu_tensor_new(TU_F64, &shape);
    double *scratch = tu_alloc((size_t)rows.length + 4, 2 * sizeof *scratch);
    if (!all || !scratch)
        return NULL;
    for (int64_t row = 0; row < boxes->count / width; row++) {
        double *corners = (double *)all->data + row * TU_ORIENTED_WIDTH;
        const size_t count = gather(&rows, row, scratch);
        if (count == 0)
            tu_corners_of_box((const double *)boxes->data + row * width, corners);
        else if (count == 4)
            memcpy(corners, scratch, TU_ORIENTED_WIDTH * sizeof *corners);
        else if (!tu_smallest_rectangle(&(tu_polygon){scratch, count}, corners))
            return NULL;
    }
    return tu_tape_record(all, &(tu_operation){"orienting boxes", NULL, TU_INPUTS(boxes)});
}

bool tu_lists_corners(const tu_tensor *tensor)
{
    const int rank = tensor->shape.rank;
    const int64_t *end = tensor->shape.dim + rank;
    return (tu_is_float(tensor->dtype) || tu_is_integer(tensor->dtype)) &&
           ((rank >= 1 && end[-1] == TU_ORIENTED_WIDTH) ||
            (rank >= 2 && end[-1] == 2 && end[-2] == 4));
}

static bool corners_of_row(const tu_row_inputs *in, double *out)
{
    tu_corners_of_box(in->a, out);
    return true;
}

tu_tensor *tu_as_corners(tu_tensor *tensor)
{
    static const tu_row_function function = {"corners", corners_of_row, NULL, TU_ORIENTED_WIDTH};
    if (!tensor || !tu_lists_corners(tensor))
        return tu_map_rows(&function, tu_as_boxes(tensor), NULL);
    tu_shape shape = tensor->shape;
    shape.rank -= shape.dim[shape.rank - 1] == 2;
    shape.dim[shape.rank - 1] = TU_ORIENTED_WIDTH;
    return tu_reshape(tensor, &shape);
}
