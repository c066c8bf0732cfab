/* IoU and its relatives: GIoU (Rezatofighi et al. 2019), DIoU and CIoU (Zheng et al. 2020). */
#include <math.h>

#include "op/box/geometry.h"
#include "op/box/oriented.h"
#include "op/box/rowwise.h"
#include "op/layout.h"

/* torchvision adds this to the divisors of DIoU and CIoU. */
static const double epsilon = 1e-7;

static const double aspect_scale = 4 / (M_PI * M_PI);

/* What the measures are made of, or the gradient of each. Pairs are x and y. */
typedef struct {
    double a[2]; /* The sides of the two boxes, */
    double b[2];
    double common[2]; /* of their intersection, */
    double hull[2];   /* and of the box around both. */
    double gap[2];    /* From b's centre to a's. */
} lengths;

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static double signed_overlap(const double *a, const double *b, int axis)
{
    return lesser(a[axis + 2], b[axis + 2]) - greater(a[axis], b[axis]);
}

/* Without a branch, which would be a guess for every pair. */
static double common_length(const double *a, const double *b, int axis)
{
    const double length = signed_overlap(a, b, axis);
    return (length + fabs(length)) / 2;
}

static inline lengths measure(const double *a, const double *b)
{
    lengths l;
    for (int axis = 0; axis < 2; axis++) {
        l.a[axis] = a[axis + 2] - a[axis];
        l.b[axis] = b[axis + 2] - b[axis];
        l.common[axis] = common_length(a, b, axis);
        l.hull[axis] = greater(a[axis + 2], b[axis + 2]) - lesser(a[axis], b[axis]);
        l.gap[axis] = (a[axis] + a[axis + 2]) / 2 - (b[axis] + b[axis + 2]) / 2;
    }
    return l;
}

static void measure_backward(const double *a, const double *b, const lengths *d, double *da,
                             double *db)
{
    for (int low = 0; low < 2; low++) {
        const int high = low + 2;
        const double common = d->common[low] * tu_share_of_max(signed_overlap(a, b, low), 0);
        const double a_starts_later = tu_share_of_max(a[low], b[low]);
        const double a_ends_later = tu_share_of_max(a[high], b[high]);
        const double hull = d->hull[low];
        const double shift = d->gap[low] / 2;
        da[low] = shift - d->a[low] - common * a_starts_later - hull * (1 - a_starts_later);
        db[low] = -shift - d->b[low] - common * (1 - a_starts_later) - hull * a_starts_later;
        da[high] = shift + d->a[low] + common * (1 - a_ends_later) + hull * a_ends_later;
        db[high] = -shift + d->b[low] + common * a_ends_later + hull * (1 - a_ends_later);
    }
}

static double product(const double sides[2])
{
    return sides[0] * sides[1];
}

static void product_backward(const double sides[2], double dy, double d[2])
{
    d[0] += dy * sides[1];
    d[1] += dy * sides[0];
}

static double square(const double sides[2])
{
    return sides[0] * sides[0] + sides[1] * sides[1];
}

static double angle(const double sides[2])
{
    return square(sides) == 0 ? 0 : atan(sides[0] / sides[1]);
}

static void angle_backward(const double sides[2], double dy, double d[2])
{
    if (square(sides) == 0)
        return;
    d[0] += dy * sides[1] / square(sides);
    d[1] -= dy * sides[0] / square(sides);
}

static double union_of(const lengths *l)
{
    return product(l->a) + product(l->b) - product(l->common);
}

double tu_iou(const double a[4], const double b[4])
{
    const double common = common_length(a, b, 0) * common_length(a, b, 1);
    const double both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - common;
    return both <= 0 ? 0 : common / both;
}

static bool plain_overlap(const tu_row_inputs *in, double *out)
{
    *out = tu_iou(in->a, in->b);
    return true;
}

static bool overlap(const tu_row_inputs *in, double *out)
{
    const tu_overlap kind = (tu_overlap)in->settings[0];
    const lengths l = measure(in->a, in->b);
    const double divisor = kind == TU_OVERLAP_IOA ? product(l.b) : union_of(&l);
    *out = 0;
    if (divisor <= 0)
        return true;
    const double iou = product(l.common) / divisor;
    *out = iou;
    if (kind == TU_OVERLAP_GIOU && product(l.hull) != 0)
        *out -= (product(l.hull) - divisor) / product(l.hull);
    if (kind == TU_OVERLAP_DIOU || kind == TU_OVERLAP_CIOU)
        *out -= square(l.gap) / (square(l.hull) + epsilon);
    if (kind == TU_OVERLAP_CIOU) {
        const double turn = angle(l.a) - angle(l.b);
        const double aspect = aspect_scale * turn * turn;
        *out -= aspect * aspect / (1 - iou + aspect + epsilon);
    }
    return true;
}

static void distance_backward(const lengths *l, double dy, lengths *d)
{
    const double diagonal = square(l->hull) + epsilon;
    for (int axis = 0; axis < 2; axis++) {
        d->gap[axis] -= 2 * dy * l->gap[axis] / diagonal;
        d->hull[axis] += 2 * dy * l->hull[axis] * square(l->gap) / (diagonal * diagonal);
    }
}

/* Returns what the term adds to the gradient of the IoU. */
static double aspect_backward(const lengths *l, double iou, double dy, lengths *d)
{
    const double turn = angle(l->a) - angle(l->b);
    const double aspect = aspect_scale * turn * turn;
    const double weight = aspect / (1 - iou + aspect + epsilon);
    const double d_turn = -dy * weight * (2 - weight) * 2 * aspect_scale * turn;
    angle_backward(l->a, d_turn, d->a);
    angle_backward(l->b, -d_turn, d->b);
    return -dy * weight * weight;
}

static void overlap_backward(const tu_row_inputs *in, const double *dy, double *da, double *db)
{
    const tu_overlap kind = (tu_overlap)in->settings[0];
    const lengths l = measure(in->a, in->b);
    const double divisor = kind == TU_OVERLAP_IOA ? product(l.b) : union_of(&l);
    if (divisor <= 0)
        return;
    const double iou = product(l.common) / divisor;
    lengths d = {{0}};
    const double d_iou = *dy + (kind == TU_OVERLAP_CIOU ? aspect_backward(&l, iou, *dy, &d) : 0);
    double d_divisor = -d_iou * iou / divisor;
    if (kind == TU_OVERLAP_GIOU && product(l.hull) != 0) {
        d_divisor += *dy / product(l.hull);
        product_backward(l.hull, -*dy * divisor / product(l.hull) / product(l.hull), d.hull);
    }
    if (kind == TU_OVERLAP_DIOU || kind == TU_OVERLAP_CIOU)
        distance_backward(&l, *dy, &d);
    const double d_union = kind == TU_OVERLAP_IOA ? 0 : d_divisor;
    product_backward(l.common, d_iou / divisor - d_union, d.common);
    product_backward(l.a, d_union, d.a);
    product_backward(l.b, d_divisor, d.b);
    measure_backward(in->a, in->b, &d, da, db);
}

/* Inserts an axis of 1 with `axes_after` axes behind it. A lone box counts as a list of one. */
static tu_tensor *spread(tu_tensor *boxes, int axes_after)
{
    tu_shape shape = boxes->shape;
    if (shape.rank == 1)
        tu_shape_insert(&shape, 0, 1);
    return tu_shape_insert(&shape, shape.rank - axes_after, 1) ? tu_reshape(boxes, &shape) : NULL;
}

static tu_tensor *compare(const tu_row_function *function, tu_tensor *a, tu_tensor *b,
                          bool is_paired)
{
    if (a && b && !is_paired) {
        a = spread(a, 1);
        b = spread(b, 2);
    }
    return b ? tu_map_rows(function, a, b) : NULL;
}

tu_tensor *tu_box_overlap(tu_tensor *a, tu_tensor *b, tu_overlap kind, bool is_paired)
{
    const tu_row_function function = {
        "iou", kind == TU_OVERLAP_IOU ? plain_overlap : overlap, overlap_backward, 0, {kind}};
    return compare(&function, a, b, is_paired);
}

static bool oriented_overlap(const tu_row_inputs *in, double *out)
{
    const tu_overlap kind = (tu_overlap)in->settings[0];
    if (kind == TU_OVERLAP_IOA) {
        const double common = tu_oriented_intersection(in->a, in->b);
        *out = common > 0 ? common / tu_oriented_area(in->b) : 0;
    } else {
        *out = (kind == TU_OVERLAP_IOU ? tu_oriented_iou : tu_probiou)(in->a, in->b);
    }
    return true;
}

tu_tensor *tu_oriented_overlap(tu_tensor *a, tu_tensor *b, tu_overlap kind, bool is_paired)
{
    const tu_row_function function = {
        "the overlap of oriented boxes", oriented_overlap, NULL, 0, {kind}};
    if (kind != TU_OVERLAP_IOU && kind != TU_OVERLAP_IOA && kind != TU_OVERLAP_PROBIOU)
        return tu_fail_null("oriented boxes have only --kind iou, ioa and probiou; --upright "
                            "goes by the boxes around them");
    return compare(&function, a, b, is_paired);
}
