#include "op/image/elastic.h"

enum { MOST_ITERATIONS = 200 };

struct tu_elastic {
    tu_size frame;
    double amount;
    double density; /* Knots to a pixel. */
    int64_t columns;
    tu_point *shifts;
};

const tu_elastic *tu_elastic_new(tu_size frame, double amount, double spacing, tu_random *random)
{
    const double density = 1 / spacing;
    const int64_t rows = (int64_t)((double)frame.height * density) + 4;
    const int64_t columns = (int64_t)((double)frame.width * density) + 4;
    tu_elastic *elastic = tu_alloc(1, sizeof *elastic);
    tu_point *shifts = tu_alloc((size_t)(rows * columns), sizeof *shifts);
    if (!elastic || !shifts)
        return NULL;
    for (int64_t i = 0; i < rows * columns; i++) {
        shifts[i].x = amount * (2 * tu_random_uniform(random) - 1);
        shifts[i].y = amount * (2 * tu_random_uniform(random) - 1);
    }
    *elastic = (tu_elastic){frame, amount, density, columns, shifts};
    return elastic;
}

double tu_elastic_reach(const tu_elastic *elastic)
{
    return fabs(elastic->amount);
}

double tu_elastic_spacing(const tu_elastic *elastic)
{
    return 1 / elastic->density;
}

/* Returns the first of the four knots that the weights belong to. */
static int64_t spline_weights(double position, int64_t length, double density, double weights[4])
{
    const double place = tu_confine(position, 0, (double)length) * density;
    const int64_t knot = (int64_t)place;
    const double t = place - (double)knot;
    const double s = 1 - t;
    weights[0] = s * s * s * (1.0 / 6);
    weights[1] = (0.5 * t - 1) * t * t + 2.0 / 3;
    weights[2] = (0.5 * s - 1) * s * s + 2.0 / 3;
    weights[3] = t * t * t * (1.0 / 6);
    return knot;
}

tu_point tu_elastic_back(const tu_elastic *elastic, tu_point point)
{
    double across[4];
    double down[4];
    const int64_t column = spline_weights(point.x, elastic->frame.width, elastic->density, across);
    const int64_t row = spline_weights(point.y, elastic->frame.height, elastic->density, down);
    for (int y = 0; y < 4; y++) {
        const tu_point *shifts = elastic->shifts + (row + y) * elastic->columns + column;
        tu_point line = {0, 0};
        for (int x = 0; x < 4; x++) {
            line.x += across[x] * shifts[x].x;
            line.y += across[x] * shifts[x].y;
        }
        point.x += down[y] * line.x;
        point.y += down[y] * line.y;
    }
    return point;
}

/* Damped, so that the iteration also converges where the spline stretches most. */
tu_point tu_elastic_forward(const tu_elastic *elastic, tu_point point)
{
    const double damping = 0.7;
    tu_point guess = point;
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        const tu_point back = tu_elastic_back(elastic, guess);
        if (fabs(back.x - point.x) + fabs(back.y - point.y) < TU_PIXEL_EPSILON)
            break;
        guess.x -= damping * (back.x - point.x);
        guess.y -= damping * (back.y - point.y);
    }
    return guess;
}
