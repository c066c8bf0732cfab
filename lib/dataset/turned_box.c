#include "dataset/turned_box.h"

#include <math.h>

enum { DECIMALS = 9 };

/* Sines leave noise in the last digits of numbers that were round. */
static double rounded(double value, int decimals)
{
    const double steps = pow(10, decimals);
    return fabs(value) < 1e6 ? round(value * steps) / steps + 0.0 : value;
}

void tu_corners_turned_about(const tu_turned_box *turned, double x, double y, double corners[8])
{
    const double *box = turned->box;
    const double cosine = cos(turned->degrees * M_PI / 180);
    const double sine = sin(turned->degrees * M_PI / 180);
    for (int i = 0; i < 4; i++) {
        const double across = box[0] - x + (i == 1 || i == 2 ? box[2] : 0);
        const double down = box[1] - y + (i >= 2 ? box[3] : 0);
        corners[2 * i] = rounded(x + across * cosine - down * sine, DECIMALS);
        corners[2 * i + 1] = rounded(y + across * sine + down * cosine, DECIMALS);
    }
}

void tu_turned_corners(const tu_turned_box *turned, double corners[8])
{
    const double *box = turned->box;
    tu_corners_turned_about(turned, box[0] + box[2] / 2, box[1] + box[3] / 2, corners);
}

/* The number with the fewest decimals that is as near as this. */
static double roundest(double value, double tolerance)
{
    for (int decimals = 0; decimals < DECIMALS; decimals++) {
        const double near = rounded(value, decimals);
        if (fabs(near - value) <= tolerance)
            return near;
    }
    return value;
}

/* How far a length may be off. Corners that were moved have only four decimals. */
static double noise_of(const double corners[8])
{
    for (int i = 0; i < 8; i++) {
        if (rounded(corners[i], 4) != corners[i])
            return 2e-9;
    }
    return 2e-4;
}

static double distance(const double *a, const double *b)
{
    return hypot(a[0] - b[0], a[1] - b[1]);
}

bool tu_is_turned_box(const tu_outline *outline, tu_turned_box *turned)
{
    if (outline->polygon_count != 1 || outline->polygons->count != 4)
        return false;
    const double *a = outline->polygons->corners;
    const double *b = a + 2;
    const double *c = a + 4;
    const double *d = a + 6;
    const double width = distance(a, b);
    const double height = distance(b, c);
    /* A rectangle's diagonals halve each other and are equally long. */
    const double error = hypot(a[0] + c[0] - b[0] - d[0], a[1] + c[1] - b[1] - d[1]) +
                         fabs(distance(a, c) - distance(b, d));
    if (!(error < 1e-3 && width > 0))
        return false;
    const bool is_mirrored = (b[0] - a[0]) * (c[1] - b[1]) < (b[1] - a[1]) * (c[0] - b[0]);
    const double degrees = atan2(b[1] - a[1], b[0] - a[0]) * 180 / M_PI + (is_mirrored ? 180 : 0);
    const double noise = noise_of(a);
    const double box[] = {(a[0] + c[0] - width) / 2, (a[1] + c[1] - height) / 2, width, height};
    for (size_t i = 0; i < TU_COUNT(box); i++)
        turned->box[i] = roundest(box[i], noise);
    turned->degrees =
        fmod(roundest(degrees < 0 ? degrees + 360 : degrees, noise / width * 180 / M_PI), 360);
    return true;
}
