#include "op/image/path.h"

static tu_homography compose(const tu_homography *before, const tu_homography *after)
{
    tu_homography product = {{0}};
    for (int i = 0; i < 9; i++) {
        for (int k = 0; k < 3; k++)
            product.at[i] += after->at[i / 3 * 3 + k] * before->at[3 * k + i % 3];
    }
    return product;
}

static double cofactor(const double *m, int row, int column)
{
    const double *next = m + (row + 1) % 3 * 3;
    const double *last = m + (row + 2) % 3 * 3;
    return next[(column + 1) % 3] * last[(column + 2) % 3] -
           next[(column + 2) % 3] * last[(column + 1) % 3];
}

double tu_homography_determinant(const tu_homography *matrix)
{
    const double *m = matrix->at;
    return m[0] * cofactor(m, 0, 0) + m[1] * cofactor(m, 0, 1) + m[2] * cofactor(m, 0, 2);
}

tu_homography tu_homography_inverse(const tu_homography *matrix)
{
    const double *m = matrix->at;
    const double determinant = tu_homography_determinant(matrix);
    tu_homography inverse;
    for (int i = 0; i < 9; i++)
        inverse.at[i] = cofactor(m, i % 3, i / 3) / determinant;
    return inverse;
}

static tu_point project(const tu_homography *matrix, tu_point point)
{
    const double *m = matrix->at;
    const double depth = m[6] * point.x + m[7] * point.y + m[8];
    return (tu_point){(m[0] * point.x + m[1] * point.y + m[2]) / depth,
                      (m[3] * point.x + m[4] * point.y + m[5]) / depth};
}

static bool is_aligned(const tu_homography *matrix)
{
    const double *m = matrix->at;
    return m[6] == 0 && m[7] == 0 && ((m[1] == 0 && m[3] == 0) || (m[0] == 0 && m[4] == 0));
}

bool tu_homography_is_exact(const tu_homography *matrix)
{
    const double last_place = 1e-14;
    bool is_exact = is_aligned(matrix);
    for (const double *row = matrix->at; row < matrix->at + 6; row += 3)
        is_exact &= fabs(fabs(row[0] + row[1]) - 1) < last_place &&
                    fabs(row[2] - rint(row[2])) < TU_PIXEL_EPSILON;
    return is_exact;
}

tu_move tu_move_window(int64_t y, int64_t x, tu_size to)
{
    return (tu_move){{{1, 0, (double)-x, 0, 1, (double)-y, 0, 0, 1}}, to};
}

tu_point tu_move_point(const tu_move *move, tu_point point)
{
    return move->elastic ? tu_elastic_forward(move->elastic, point) : project(&move->matrix, point);
}

tu_size tu_path_frame(const tu_path *path, size_t index)
{
    return index == 0 ? path->from : path->moves[index - 1].to;
}

tu_path tu_path_part(const tu_path *path, size_t begin, size_t end)
{
    return (tu_path){tu_path_frame(path, begin), begin < end ? path->moves + begin : NULL,
                     end - begin};
}

static bool move_is_exact(const tu_move *move)
{
    return !move->elastic && tu_homography_is_exact(&move->matrix);
}

size_t tu_path_exact_moves(const tu_path *path)
{
    size_t count = 0;
    while (count < path->count && move_is_exact(&path->moves[count]))
        count++;
    return count;
}

size_t tu_path_aligned_moves(const tu_path *path)
{
    size_t count = 0;
    while (count < path->count && !path->moves[count].elastic &&
           is_aligned(&path->moves[count].matrix))
        count++;
    return count;
}

tu_homography tu_path_matrix(const tu_path *path)
{
    tu_homography product = TU_IDENTITY;
    for (size_t i = 0; i < path->count; i++)
        product = compose(&product, &path->moves[i].matrix);
    return product;
}

const tu_homography *tu_path_inverses(const tu_path *path)
{
    tu_homography *inverses = tu_alloc(path->count, sizeof *inverses);
    for (size_t i = 0; inverses && i < path->count; i++)
        inverses[i] = tu_homography_inverse(&path->moves[i].matrix);
    return inverses;
}

double tu_path_growth(const tu_path *path)
{
    const tu_homography matrix = tu_path_matrix(path);
    const double *m = matrix.at;
    const double depth =
        (m[6] * (double)path->from.width + m[7] * (double)path->from.height) / 2 + m[8];
    return fabs(tu_homography_determinant(&matrix) / (depth * depth * depth));
}

tu_bounds tu_confine_bounds(tu_bounds bounds, tu_size frame)
{
    const double width = (double)frame.width;
    const double height = (double)frame.height;
    return (tu_bounds){{tu_confine(bounds.low.x, 0, width), tu_confine(bounds.low.y, 0, height)},
                       {tu_confine(bounds.high.x, 0, width), tu_confine(bounds.high.y, 0, height)}};
}

static tu_bounds carry(tu_bounds bounds, const tu_homography *aligned, tu_size frame)
{
    return tu_confine_bounds(
        tu_bounds_between(project(aligned, bounds.low), project(aligned, bounds.high)), frame);
}

tu_bounds tu_path_visible(const tu_path *path)
{
    tu_bounds bounds = {{0, 0}, {(double)path->from.width, (double)path->from.height}};
    for (size_t i = 0; i < path->count; i++)
        bounds = carry(bounds, &path->moves[i].matrix, path->moves[i].to);
    return bounds;
}

static tu_range pixels_touched(double low, double high)
{
    const int64_t begin = (int64_t)(low + TU_PIXEL_EPSILON);
    return (tu_range){begin, tu_max(begin, (int64_t)ceil(high - TU_PIXEL_EPSILON))};
}

tu_region tu_path_kept(const tu_path *path)
{
    const tu_homography forward = tu_path_matrix(path);
    const tu_homography back = tu_homography_inverse(&forward);
    const tu_bounds bounds = carry(tu_path_visible(path), &back, path->from);
    return (tu_region){pixels_touched(bounds.low.y, bounds.high.y),
                       pixels_touched(bounds.low.x, bounds.high.x)};
}

tu_region tu_path_readable(const tu_path *path)
{
    size_t count = path->count;
    while (count > 0 && move_is_exact(&path->moves[count - 1]))
        count--;
    const size_t aligned = tu_path_aligned_moves(path);
    const tu_path before = tu_path_part(path, 0, count > aligned ? aligned : count - (count > 0));
    return tu_path_kept(&before);
}
