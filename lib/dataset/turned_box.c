#include "dataset/turned_box.h"

#include <math.h>

/* Sines leave noise in the last digits of numbers that were round. */
static double rounded(double value, double steps)
{
    return fabs(value) < 1e6 ? round(value * steps) / steps + 0.0 : value;
}

void tu_turned_corners(const tu_turned_box *turned, double corners[8])
{
    const double *box = turned->box;
    const double cosine = cos(turned->degrees * M_PI / 180);
    const double sine = sin(turned->degrees * M_PI / 180);
    for (int i = 0; i < 4; i++) {
        const double x = (i == 1 || i == 2 ? box[2] : -box[2]) / 2;
        const double y = (i >= 2 ? box[3] : -box[3]) / 2;
        corners[2 * i] = rounded(box[0] + box[2] / 2 + x * cosine - y * sine, 1e9);
        corners[2 * i + 1] = rounded(box[1] + box[3] / 2 + x * sine + y * cosine, 1e9);
    }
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
    *turned = (tu_turned_box){{rounded((a[0] + c[0] - width) / 2, 1e6),
                               rounded((a[1] + c[1] - height) / 2, 1e6), rounded(width, 1e6),
                               rounded(height, 1e6)},
                              rounded(fmod(rounded(degrees, 1e6) + 360, 360), 1e6)};
    return true;
}
