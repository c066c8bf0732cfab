/* Each geometric step as moves. */
#include <inttypes.h>

#include "op/image/box_crop.h"
#include "op/image/draft.h"

enum { CROP_ATTEMPTS = 10, QUAD_ATTEMPTS = 100 };

static bool resize(tu_draft *draft, tu_size to)
{
    const tu_size from = tu_draft_size(draft);
    if (to.height > INT32_MAX || to.width > INT32_MAX)
        return tu_fail("the image would be %" PRId64 ",%" PRId64 ", but a side may be at most %d",
                       to.height, to.width, INT32_MAX);
    const double across = (double)to.width / (double)from.width;
    const double down = (double)to.height / (double)from.height;
    return tu_draft_move(draft, (tu_move){{{across, 0, 0, 0, down, 0, 0, 0, 1}}, to});
}

static bool resize_short(tu_draft *draft, int64_t side)
{
    const tu_size from = tu_draft_size(draft);
    const int64_t shorter = tu_min(from.height, from.width);
    return resize(draft, (tu_size){from.height * side / shorter, from.width * side / shorter});
}

static bool letterbox(tu_draft *draft, tu_size to)
{
    const tu_size from = tu_draft_size(draft);
    /* The scale is rounded first, as in Ultralytics, which decides where half a pixel goes. */
    const double scale =
        fmin((double)to.height / (double)from.height, (double)to.width / (double)from.width);
    const tu_size inner = {tu_max(1, llrint((double)from.height * scale)),
                           tu_max(1, llrint((double)from.width * scale))};
    return resize(draft, inner) &&
           tu_draft_move(draft, tu_move_window((inner.height - to.height) / 2,
                                               (inner.width - to.width) / 2, to));
}

static bool crop_at(tu_draft *draft, int64_t y, int64_t x, tu_size to)
{
    const tu_size from = tu_draft_size(draft);
    if (y + to.height > from.height || x + to.width > from.width)
        return tu_fail("%" PRId64 ",%" PRId64 " pixels from %" PRId64 ",%" PRId64
                       " do not fit in an image of %" PRId64 ",%" PRId64
                       "; --pad or resize it first",
                       to.height, to.width, y, x, from.height, from.width);
    return tu_draft_move(draft, tu_move_window(y, x, to));
}

static bool crop_anywhere(tu_draft *draft, tu_size to, tu_random *random)
{
    const tu_size from = tu_draft_size(draft);
    if (to.height > from.height || to.width > from.width)
        return crop_at(draft, 0, 0, to);
    const int64_t y = tu_random_below(random, from.height - to.height + 1);
    return crop_at(draft, y, tu_random_below(random, from.width - to.width + 1), to);
}

/* As torchvision's: half a pixel goes to the even side, and a smaller image is padded. */
static int64_t centre_offset(int64_t from, int64_t to)
{
    return from < to ? (from - to) / 2 : llrint((double)(from - to) / 2);
}

static bool crop_any_shape(tu_draft *draft, tu_random *random)
{
    const tu_plan *plan = draft->plan;
    const tu_size from = tu_draft_size(draft);
    const double height = (double)from.height;
    const double width = (double)from.width;
    for (int attempt = 0; attempt < CROP_ATTEMPTS; attempt++) {
        const double area =
            height * width * tu_draw_between(random, plan->area.low, plan->area.high);
        const double aspect =
            exp(tu_draw_between(random, log(plan->aspect.low), log(plan->aspect.high)));
        const tu_size to = {llrint(sqrt(area / aspect)), llrint(sqrt(area * aspect))};
        if (to.height > 0 && to.height <= from.height && to.width > 0 && to.width <= from.width)
            return crop_anywhere(draft, to, random);
    }
    /* The largest central part that has an allowed shape. */
    const tu_size to = {tu_clamp(llrint(width / plan->aspect.low), 1, from.height),
                        tu_clamp(llrint(height * plan->aspect.high), 1, from.width)};
    return crop_at(draft, (from.height - to.height) / 2, (from.width - to.width) / 2, to);
}

static bool crop_to_box(tu_draft *draft, double margin)
{
    const tu_region window = tu_box_window(draft->record, margin, tu_draft_size(draft));
    return crop_at(draft, window.rows.begin, window.columns.begin, tu_region_size(window));
}

static bool pad(tu_draft *draft, const double *sides)
{
    const tu_size from = tu_draft_size(draft);
    const tu_size to = {from.height + (int64_t)(sides[0] + sides[1]),
                        from.width + (int64_t)(sides[2] + sides[3])};
    return tu_draft_move(draft, tu_move_window(-(int64_t)sides[0], -(int64_t)sides[2], to));
}

/* The linear map a, b; c, d, which takes the frame's centre to that of the new one. */
static bool about_centre(tu_draft *draft, double a, double b, double c, double d, tu_size to)
{
    const tu_size from = tu_draft_size(draft);
    const double x = (double)from.width / 2;
    const double y = (double)from.height / 2;
    return tu_draft_move(draft, (tu_move){{{a, b, (double)to.width / 2 - (a * x + b * y), c, d,
                                            (double)to.height / 2 - (c * x + d * y), 0, 0, 1}},
                                          to});
}

static double radians(double degrees)
{
    return fmod(degrees, 360) * (M_PI / 180);
}

static bool rotate(tu_draft *draft, double degrees, tu_size to)
{
    const bool is_square = fmod(degrees, 90) == 0;
    const double sine = is_square ? rint(sin(radians(degrees))) : sin(radians(degrees));
    const double cosine = is_square ? rint(cos(radians(degrees))) : cos(radians(degrees));
    return about_centre(draft, cosine, sine, -sine, cosine, to);
}

/* Along x and then along y, which keeps areas. */
static bool shear(tu_draft *draft, double y_degrees, double x_degrees)
{
    const double down = tan(radians(y_degrees));
    const double across = tan(radians(x_degrees));
    return about_centre(draft, 1, across, down, 1 + down * across, tu_draft_size(draft));
}

static double cross(tu_point origin, tu_point a, tu_point b)
{
    return (a.x - origin.x) * (b.y - origin.y) - (a.y - origin.y) * (b.x - origin.x);
}

/* Moves the unit square's corners inward; false if they no longer enclose a convex shape. */
static bool draw_quad(double amount, tu_random *random, tu_point quad[4])
{
    static const tu_point corners[] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    for (int i = 0; i < 4; i++) {
        quad[i].x = fabs(corners[i].x - tu_draw_between(random, 0, amount / 2));
        quad[i].y = fabs(corners[i].y - tu_draw_between(random, 0, amount / 2));
    }
    bool is_convex = true;
    for (int i = 0; i < 4; i++)
        is_convex &= cross(quad[i], quad[(i + 1) % 4], quad[(i + 3) % 4]) > 0;
    return is_convex;
}

static bool perspective(tu_draft *draft, double amount, tu_random *random)
{
    tu_point q[4];
    for (int attempt = 1; !draw_quad(attempt < QUAD_ATTEMPTS ? amount : 0, random, q); attempt++)
        continue;
    /* Heckbert's map from the unit square, between scalings to and from pixels. */
    const double corner = cross(q[2], q[1], q[3]);
    const double g = cross(q[2], q[0], q[3]) / corner - 1;
    const double h = cross(q[2], q[1], q[0]) / corner - 1;
    const tu_size size = tu_draft_size(draft);
    const double width = (double)size.width;
    const double height = (double)size.height;
    const tu_homography matrix = {{
        q[1].x * (g + 1) - q[0].x,
        (q[3].x * (h + 1) - q[0].x) * width / height,
        q[0].x * width,
        (q[1].y * (g + 1) - q[0].y) * height / width,
        q[3].y * (h + 1) - q[0].y,
        q[0].y * height,
        g / width,
        h / height,
        1,
    }};
    return tu_draft_move(draft, (tu_move){matrix, size});
}

static bool elastic(tu_draft *draft, double amount, double spacing, tu_random *random)
{
    const tu_size size = tu_draft_size(draft);
    const tu_move move = {TU_IDENTITY, size, tu_elastic_new(size, amount, spacing, random)};
    return move.elastic && (amount == 0 || tu_draft_move(draft, move));
}

/* The steps that divide by the image's size. */
static bool scaling_step(tu_draft *draft, tu_step_kind kind, const double *values,
                         tu_random *random)
{
    const tu_size size = tu_draft_size(draft);
    const tu_size to = {(int64_t)values[0], (int64_t)values[1]};
    if (size.height == 0 || size.width == 0)
        return tu_fail("an image of %" PRId64 ",%" PRId64 " has no pixels to stretch", size.height,
                       size.width);
    switch (kind) {
    case TU_STEP_RESIZE:
        return resize(draft, to);
    case TU_STEP_RESIZE_SHORT:
        return resize_short(draft, to.height);
    case TU_STEP_LETTERBOX:
        return letterbox(draft, to);
    case TU_STEP_RESIZED_CROP:
        return crop_any_shape(draft, random) && resize(draft, to);
    default:
        return perspective(draft, values[0], random);
    }
}

bool tu_geometry_step(tu_draft *draft, tu_step_kind kind, const double *values, tu_random *random)
{
    const tu_size size = tu_draft_size(draft);
    const int64_t first = (int64_t)values[0];
    const int64_t second = (int64_t)values[1];
    switch (kind) {
    case TU_STEP_CROP:
        return crop_anywhere(draft, (tu_size){first, second}, random);
    case TU_STEP_CENTER_CROP:
        return tu_draft_move(draft, tu_move_window(centre_offset(size.height, first),
                                                   centre_offset(size.width, second),
                                                   (tu_size){first, second}));
    case TU_STEP_CROP_AT:
        return crop_at(draft, first, second, (tu_size){(int64_t)values[2], (int64_t)values[3]});
    case TU_STEP_CROP_BOXES:
        return crop_to_box(draft, values[0]);
    case TU_STEP_PAD:
        return pad(draft, values);
    case TU_STEP_HFLIP:
        return about_centre(draft, -1, 0, 0, 1, size);
    case TU_STEP_VFLIP:
        return about_centre(draft, 1, 0, 0, -1, size);
    case TU_STEP_ROT90:
        return rotate(draft, 90 * values[0], first % 2 ? (tu_size){size.width, size.height} : size);
    case TU_STEP_ROTATE:
        return rotate(draft, values[0], size);
    case TU_STEP_ZOOM:
        return about_centre(draft, values[1], 0, 0, values[0], size);
    case TU_STEP_TRANSLATE:
        return tu_draft_move(draft, (tu_move){{{1, 0, values[1], 0, 1, values[0], 0, 0, 1}}, size});
    case TU_STEP_SHEAR:
        return shear(draft, values[0], values[1]);
    case TU_STEP_ELASTIC:
        return elastic(draft, values[0], values[1], random);
    default:
        return scaling_step(draft, kind, values, random);
    }
}
