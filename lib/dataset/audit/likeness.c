/* Unrelated pictures often agree in their large shapes, but only copies agree in detail. A crop
 * moves the detail, so it is first moved back, by the method of Lucas and Kanade. */
#include <math.h>
#include <string.h>

#include "dataset/audit/fingerprint.h"

enum { SIDE = TU_THUMB_SIDE, AREA = TU_THUMB_AREA, TERMS = 3, UNKNOWNS = 2 * TERMS };

static const float MIDDLE = (SIDE - 1) / 2.0F;

typedef struct {
    float at[AREA];
} plane;

/* For x and for y: how far the middle moves, and how much further the right and the lower edge. */
typedef struct {
    float by[2][TERMS];
} shift;

static int posed_index(int y, int x, int side, int pose)
{
    const int column = pose & TU_MIRRORS_X ? side - 1 - x : x;
    const int row = pose & TU_MIRRORS_Y ? side - 1 - y : y;
    return pose & TU_SWAPS_AXES ? column * side + row : row * side + column;
}

/* Grey goes with any colour, and a hue may turn by a sixth of the circle. */
static bool tints_agree(const tu_thumbnail *first, const tu_thumbnail *second, int pose)
{
    enum { CELLS = TU_TINT_SIDE * TU_TINT_SIDE, FAINT = 8 * 8 * CELLS };
    double product = 0;
    double squares[2] = {0};
    for (int i = 0; i < CELLS; i++) {
        const int8_t *a = first->tint[i];
        const int8_t *b =
            second->tint[posed_index(i / TU_TINT_SIDE, i % TU_TINT_SIDE, TU_TINT_SIDE, pose)];
        product += a[0] * b[0] + a[1] * b[1];
        squares[0] += a[0] * a[0] + a[1] * a[1];
        squares[1] += b[0] * b[0] + b[1] * b[1];
    }
    return fmin(squares[0], squares[1]) < FAINT || product >= .5 * sqrt(squares[0] * squares[1]);
}

static void unpack(const tu_thumbnail *thumbnail, int pose, plane *out)
{
    const int first = posed_index(0, 0, SIDE, pose);
    const int down = posed_index(1, 0, SIDE, pose) - first;
    const int across = posed_index(0, 1, SIDE, pose) - first;
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++)
            out->at[y * SIDE + x] = thumbnail->grey[first + y * down + x * across];
    }
}

/* By 1, 2, 1 along both axes, in place. */
static void blur(plane *image, int times)
{
    float rows[SIDE + 2][SIDE];
    for (; times > 0; times--) {
        for (size_t y = 0; y < SIDE; y++) {
            float line[SIDE + 2];
            memcpy(line + 1, &image->at[y * SIDE], sizeof rows[0]);
            line[0] = line[1];
            line[SIDE + 1] = line[SIDE];
            for (int x = 0; x < SIDE; x++)
                rows[y + 1][x] = line[x] + 2 * line[x + 1] + line[x + 2];
        }
        memcpy(rows[0], rows[1], sizeof rows[0]);
        memcpy(rows[SIDE + 1], rows[SIDE], sizeof rows[0]);
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++)
                image->at[y * SIDE + x] = (rows[y][x] + 2 * rows[y + 1][x] + rows[y + 2][x]) / 16;
        }
    }
}

/* The value at the place that a pixel moves to; NaN if that is outside. */
static inline float sample(const plane *image, const shift *move, int row, int column)
{
    const float across = (float)column / MIDDLE - 1;
    const float down = (float)row / MIDDLE - 1;
    const float x =
        (float)column + move->by[0][0] + move->by[0][1] * across + move->by[0][2] * down;
    const float y = (float)row + move->by[1][0] + move->by[1][1] * across + move->by[1][2] * down;
    if (!(x >= 0 && x < SIDE - 1 && y >= 0 && y < SIDE - 1))
        return NAN;
    const int left = (int)x;
    const int top = (int)y;
    const float *at = &image->at[top * SIDE + left];
    const float upper = at[0] + (x - (float)left) * (at[1] - at[0]);
    const float lower = at[SIDE] + (x - (float)left) * (at[SIDE + 1] - at[SIDE]);
    return upper + (y - (float)top) * (lower - upper);
}

typedef struct {
    double count;
    double sum[2];
    double squares[2];
    double product;
} moments;

static inline void add_pair(moments *sums, double a, double b)
{
    sums->count++;
    sums->sum[0] += a;
    sums->sum[1] += b;
    sums->squares[0] += a * a;
    sums->squares[1] += b * b;
    sums->product += a * b;
}

static double spread(const moments *sums, int which)
{
    return sqrt(sums->squares[which] - sums->sum[which] * sums->sum[which] / sums->count);
}

static double correlation(const moments *sums)
{
    const double scale = spread(sums, 0) * spread(sums, 1);
    return scale > 0 ? (sums->product - sums->sum[0] * sums->sum[1] / sums->count) / scale : 0;
}

/* Every so many pixels of the first picture, with how each changes with the unknowns of a shift. */
typedef struct {
    int count;
    int places[AREA];
    float values[AREA];
    float slopes[AREA][UNKNOWNS];
    double inverse[UNKNOWNS][UNKNOWNS]; /* Of the sums of the slopes' products. */
} pattern;

/* In place, by Gauss and Jordan. The matrix is positive definite. */
static void invert(double matrix[UNKNOWNS][UNKNOWNS])
{
    for (int k = 0; k < UNKNOWNS; k++) {
        const double pivot = matrix[k][k];
        matrix[k][k] = 1;
        for (int j = 0; j < UNKNOWNS; j++)
            matrix[k][j] /= pivot;
        for (int i = 0; i < UNKNOWNS; i++) {
            if (i == k)
                continue;
            const double factor = matrix[i][k];
            matrix[i][k] = 0;
            for (int j = 0; j < UNKNOWNS; j++)
                matrix[i][j] -= factor * matrix[k][j];
        }
    }
}

static void make_pattern(const plane *image, int stride, pattern *out)
{
    out->count = 0;
    memset(out->inverse, 0, sizeof out->inverse);
    for (int y = 1; y < SIDE - 1; y += stride) {
        for (int x = 1; x < SIDE - 1; x += stride) {
            const float *at = &image->at[y * SIDE + x];
            const float gradient[] = {(at[1] - at[-1]) / 2, (at[SIDE] - at[-SIDE]) / 2};
            const float terms[] = {1, (float)x / MIDDLE - 1, (float)y / MIDDLE - 1};
            float *slopes = out->slopes[out->count];
            for (int i = 0; i < UNKNOWNS; i++)
                slopes[i] = gradient[i / TERMS] * terms[i % TERMS];
            for (int i = 0; i < UNKNOWNS; i++) {
                for (int j = 0; j < UNKNOWNS; j++)
                    out->inverse[i][j] += (double)(slopes[i] * slopes[j]);
            }
            out->values[out->count] = *at;
            out->places[out->count++] = y * SIDE + x;
        }
    }
    /* Along stripes, nothing says how far to move. */
    const double damping = 1 + (out->inverse[0][0] + out->inverse[TERMS][TERMS]) / 1000;
    for (int i = 0; i < UNKNOWNS; i++)
        out->inverse[i][i] += damping;
    invert(out->inverse);
}

/* Takes one step towards the best shift, whatever the brightness and contrast. Gives the
 * correlation before it. */
static double improve(const pattern *first, const plane *second, shift *move)
{
    float seen[AREA];
    moments sums = {0};
    for (int i = 0; i < first->count; i++) {
        seen[i] = sample(second, move, first->places[i] / SIDE, first->places[i] % SIDE);
        if (!isnan(seen[i]))
            add_pair(&sums, first->values[i], seen[i]);
    }
    const double fit = correlation(&sums);
    if (fit <= 0)
        return 0;
    const float gain = (float)(spread(&sums, 0) / spread(&sums, 1));
    const float offset = (float)((sums.sum[0] - gain * sums.sum[1]) / sums.count);
    float pulls[UNKNOWNS] = {0};
    for (int i = 0; i < first->count; i++) {
        const float error = isnan(seen[i]) ? 0 : first->values[i] - gain * seen[i] - offset;
        for (int k = 0; k < UNKNOWNS; k++)
            pulls[k] += error * first->slopes[i][k];
    }
    for (int k = 0; k < UNKNOWNS; k++) {
        for (int j = 0; j < UNKNOWNS; j++)
            move->by[k / TERMS][k % TERMS] += (float)(first->inverse[k][j] * pulls[j]);
    }
    return fit;
}

/* No more than a crop of a quarter, or a turn by as much, would give. */
static bool is_slight(const shift *move)
{
    for (int k = 0; k < UNKNOWNS; k++) {
        if (!(fabsf(move->by[k / TERMS][k % TERMS]) <= MIDDLE / 3))
            return false;
    }
    return true;
}

/* From coarse to fine. It gives up where even the coarse shapes differ. */
static bool find_shift(const plane *first, const plane *second, shift *move)
{
    static const struct {
        int blurs;
        int stride;
        int steps;
        double least_fit;
    } levels[] = {{8, 3, 8, .8}, {1, 2, 4, .9}, {1, 1, 6, .95}};
    for (size_t i = 0; i < TU_COUNT(levels); i++) {
        plane soft[] = {*first, *second};
        blur(&soft[0], levels[i].blurs);
        blur(&soft[1], levels[i].blurs);
        pattern sought;
        make_pattern(&soft[0], levels[i].stride, &sought);
        double fit = 0;
        double before = -1;
        for (int step = 0; step < levels[i].steps && fit - before > (1 - fit) / 20; step++) {
            before = fit;
            fit = improve(&sought, &soft[1], move);
        }
        if (fit < levels[i].least_fit || !is_slight(move))
            return false;
    }
    return true;
}

/* Where the first is not NaN. */
static moments moments_of(const plane *first, const plane *second)
{
    moments sums = {0};
    for (int i = 0; i < AREA; i++) {
        if (!isnan(first->at[i]))
            add_pair(&sums, first->at[i], second->at[i]);
    }
    return sums;
}

static double correlate(const plane *first, const plane *second)
{
    const moments sums = moments_of(first, second);
    return correlation(&sums);
}

/* Leaves what lies between noise and the largest shapes. */
static void keep_middle(plane *image)
{
    blur(image, 2);
    plane soft = *image;
    blur(&soft, 12);
    for (int i = 0; i < AREA; i++)
        image->at[i] -= soft.at[i];
}

/* In a smooth picture the finest detail is noise, which compression replaces. Its copy has to agree
 * all but perfectly in the rest. */
static bool agree_but_for_noise(plane first, plane second, double tolerance)
{
    const double least = 1 - .003 * tolerance;
    if (correlate(&first, &second) < least)
        return false;
    keep_middle(&first);
    keep_middle(&second);
    return correlate(&first, &second) >= least;
}

/* Leaves what a second blurring takes away; the first removes what depends on where the pixels
 * fall. Strong edges are flattened, or a shared frame or outline would
 * outweigh all else. NaN spreads to its neighbours. */
static void keep_detail(plane *image)
{
    blur(image, 1);
    plane soft = *image;
    blur(&soft, 1);
    float sum = 0;
    int count = 0;
    for (int i = 0; i < AREA; i++) {
        image->at[i] -= soft.at[i];
        sum += isnan(image->at[i]) ? 0 : fabsf(image->at[i]);
        count += !isnan(image->at[i]);
    }
    /* Half a step of grey is only rounding. */
    const float knee = sum / (float)count + .5F;
    for (int i = 0; i < AREA; i++)
        image->at[i] /= fabsf(image->at[i]) + knee;
}

/* Where the second has values. */
static double correlate_detail(plane first, plane second)
{
    for (int i = 0; i < AREA; i++)
        first.at[i] = isnan(second.at[i]) ? NAN : first.at[i];
    keep_detail(&first);
    keep_detail(&second);
    return correlate(&first, &second);
}

/* Whether a part of one is quite unlike the other, as when other objects stand before the same
 * background. The second may have NaN. */
static bool differ_in_part(const plane *first, const plane *second, double tolerance)
{
    const moments sums = moments_of(second, first);
    const double gain = spread(&sums, 0) / spread(&sums, 1);
    const double offset = (sums.sum[0] - gain * sums.sum[1]) / sums.count;
    const double far = .8 * spread(&sums, 0) / sqrt(sums.count);
    int count = 0;
    for (int i = 0; i < AREA; i++)
        count += fabs(second->at[i] - gain * first->at[i] - offset) > far;
    return count > .02 * tolerance * sums.count;
}

/* Two plain outlines, say of trousers, correlate far better by chance than two busy scenes do; and
 * any plain shape can be moved onto any other. The figures were fitted to photographs, their
 * tiles, Fashion-MNIST and drawn shapes. */
bool tu_look_alike(const tu_thumbnail *first, const tu_thumbnail *second, int pose,
                   double tolerance)
{
    if (!tints_agree(first, second, pose))
        return false;
    const double texture = fminf(first->texture, second->texture);
    const double least = 1 - tolerance * fmin(fmax(.1 * pow(texture / .25, 3), .008), .08);
    plane a;
    plane b;
    unpack(first, 0, &a);
    unpack(second, pose, &b);
    if (agree_but_for_noise(a, b, tolerance) ||
        (correlate_detail(a, b) >= least && !differ_in_part(&a, &b, tolerance)))
        return true;
    shift move = {0};
    if (texture < .075 || !find_shift(&a, &b, &move))
        return false;
    plane moved;
    for (int i = 0; i < AREA; i++)
        moved.at[i] = sample(&b, &move, i / SIDE, i % SIDE);
    return correlate_detail(a, moved) >= least && !differ_in_part(&a, &moved, tolerance);
}
