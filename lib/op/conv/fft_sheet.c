#include "op/conv/fft_sheet.h"

#include <math.h>
#include <string.h>

#include "op/cast.h"

/* Complex vectors from one plane of a strip to the next; odd, to spread over the cache's sets. */
static int64_t pitch(const tu_sheet *sheet)
{
    return sheet->columns + 1;
}

static int64_t vector_bytes(const tu_sheet *sheet, int64_t complex_vectors)
{
    return tu_conv_bytes(sheet->run->problem, 2 * sheet->run->loops->lanes * complex_vectors);
}

/* For each vector of columns and each row, exp(-2 pi i row column / length). A column's factors
 * are the powers of one root, which stay exact enough in long double. */
static tu_tensor *make_twiddles(const void *context)
{
    const tu_sheet *sheet = context;
    const int64_t lanes = sheet->run->loops->lanes;
    tu_tensor *table =
        tu_tensor_new(TU_F64, TU_SHAPE(sheet->columns / lanes, sheet->rows, 2, lanes));
    for (int64_t column = 0; table && column < sheet->columns; column++) {
        const long double angle = -2 * acosl(-1) * column / (sheet->rows * sheet->columns);
        const long double root[] = {cosl(angle), sinl(angle)};
        long double power[] = {1, 0};
        double *at =
            (double *)table->data + column / lanes * sheet->rows * 2 * lanes + column % lanes;
        for (int64_t row = 0; row < sheet->rows; row++, at += 2 * lanes) {
            at[0] = (double)power[0];
            at[lanes] = (double)power[1];
            const long double re = power[0] * root[0] - power[1] * root[1];
            power[1] = power[0] * root[1] + power[1] * root[0];
            power[0] = re;
        }
    }
    return tu_convert(table, sheet->run->problem->dtype);
}

bool tu_sheet_plan(tu_sheet *sheet, tu_conv_run *run)
{
    const tu_conv_problem *p = run->problem;
    *sheet = (tu_sheet){run, run->tile[1], run->fold ? run->tile[3] / run->fold : run->tile[2],
                        run->fold ? run->fold : run->tile[3]};
    sheet->strips = sheet->rows / run->loops->lanes;
    sheet->strip_size = sheet->depth * pitch(sheet) * 2 * run->loops->lanes;
    sheet->spectrum_size = sheet->strips * sheet->strip_size;
    if (run->fold) {
        const tu_memo_key key = {"twiddles", {sheet->rows, sheet->columns}};
        const tu_tensor *table =
            tu_memo_get(run->job->memo, run->job->filter, &key, make_twiddles, sheet);
        if (!table)
            return false;
        sheet->twiddles = table->data;
    }
    return tu_fft_plan_line(p, sheet->rows, &sheet->down) &&
           tu_fft_plan_line(p, sheet->columns, &sheet->across) &&
           tu_fft_plan_line(p, sheet->depth, &sheet->through);
}

/* Elements from one row of a plane to the next. Folded rows must follow each other. */
static int64_t plane_pitch(const tu_sheet *sheet)
{
    return sheet->twiddles ? sheet->columns
                           : tu_conv_staggered(sheet->run->problem, sheet->columns);
}

bool tu_sheet_worker_start(tu_sheet_worker *worker, const tu_sheet *sheet)
{
    const tu_conv_problem *p = sheet->run->problem;
    const int64_t lanes = sheet->run->loops->lanes;
    const int64_t longest = tu_max(tu_max(sheet->rows, sheet->columns), sheet->depth);
    *worker = (tu_sheet_worker){sheet, .line = tu_conv_scratch(p, 2 * lanes * sheet->rows),
                                .scratch = tu_conv_scratch(p, 4 * lanes * longest)};
    char *planes = tu_conv_scratch(p, 2 * sheet->rows * plane_pitch(sheet));
    for (int part = 0; planes && part < 2; part++)
        worker->planes[part] =
            (tu_conv_view){planes + tu_conv_bytes(p, part * sheet->rows * plane_pitch(sheet)),
                           {0, 0, plane_pitch(sheet), 1},
                           1};
    return planes && worker->line && worker->scratch;
}

static void clear_plane(const tu_sheet_worker *worker, int part)
{
    const tu_sheet *sheet = worker->sheet;
    memset(worker->planes[part].data, 0,
           (size_t)tu_conv_bytes(sheet->run->problem, sheet->rows * plane_pitch(sheet)));
}

/* Takes the planes' first `columns` to a plane of the spectrum, or back. */
static void turn_plane(const tu_sheet_worker *worker, char *spectrum, int64_t plane,
                       int64_t columns, bool is_inverse)
{
    const tu_sheet *sheet = worker->sheet;
    const tu_conv_run *run = sheet->run;
    const int64_t lanes = run->loops->lanes;
    const tu_lines line = tu_fft_lines(run, worker->line, 1, 0);
    const tu_squares own = {worker->line, 2 * lanes * lanes};
    for (int64_t column = 0; column < columns; column += lanes) {
        const int64_t offset = tu_conv_bytes(run->problem, column);
        const tu_lines pixels = {worker->planes[0].data + offset, worker->planes[1].data + offset,
                                 plane_pitch(sheet), 0};
        tu_squares strips = {NULL, sheet->strip_size};
        strips.data = spectrum + vector_bytes(sheet, plane * pitch(sheet) + column);
        if (is_inverse)
            run->loops->transpose(&own, &strips, sheet->strips);
        else
            tu_fft_run(run, &sheet->down, pixels, line, 1, false, worker->scratch);
        if (sheet->twiddles)
            run->loops->multiply(worker->line, worker->line,
                                 sheet->twiddles +
                                     vector_bytes(sheet, column / lanes * sheet->rows),
                                 sheet->rows, is_inverse, false);
        if (is_inverse)
            tu_fft_run(run, &sheet->down, line, pixels, 1, true, worker->scratch);
        else
            run->loops->transpose(&strips, &own, sheet->strips);
    }
}

/* Returns its peak. */
static double read_plane(const tu_sheet_worker *worker, const bool is_filled[2], char *spectrum,
                         int64_t plane)
{
    const tu_sheet *sheet = worker->sheet;
    if (!is_filled[0] && !is_filled[1]) {
        for (int64_t strip = 0; strip < sheet->strips; strip++)
            memset(tu_sheet_strip(sheet, spectrum, 0, strip) +
                       vector_bytes(sheet, plane * pitch(sheet)),
                   0, (size_t)vector_bytes(sheet, sheet->columns));
        return 0;
    }
    const int64_t size[] = {1, 1, sheet->rows, sheet->columns};
    double peak = 0;
    for (int part = 0; part < 2; part++) {
        if (is_filled[part])
            peak = tu_higher_peak(
                peak, tu_box_peak(sheet->run->problem, &worker->planes[part], size, 1, INFINITY));
        else
            clear_plane(worker, part);
    }
    turn_plane(worker, spectrum, plane, sheet->columns, false);
    return peak;
}

bool tu_sheet_read_input(const tu_sheet_worker *worker, const tu_box *boxes, int count,
                         int64_t channel, char *spectrum, double *peak)
{
    const tu_conv_run *run = worker->sheet->run;
    const tu_conv_axis *through = &run->problem->axes[1];
    const tu_conv_view x = tu_view_at(run->problem, &run->job->x, NULL, channel);
    const int64_t size[] = {1, 1, run->tile[2], run->tile[3]};
    tu_conv_problem shifted = *run->problem;
    *peak = 0;
    for (int64_t plane = 0; plane < worker->sheet->depth; plane++, shifted.axes[1].start++) {
        TU_SCOPE;
        bool is_filled[2] = {false, false};
        for (int part = 0; part < count; part++) {
            tu_patch patch;
            if (!tu_patch_of_tile(&patch, &shifted, &boxes[part], size))
                return false;
            is_filled[part] =
                plane < tu_conv_span(through, boxes[part].count[1]) && patch.cells[1]->source >= 0;
            if (is_filled[part])
                tu_patch_gather(&patch, &shifted, &worker->planes[part], &x, 1);
        }
        *peak = tu_higher_peak(*peak, read_plane(worker, is_filled, spectrum, plane));
    }
    return true;
}

/* The lattice's values in one plane of the tile; false if it has none there. */
static bool cut_lattice(const tu_sheet *sheet, const tu_lattice *lattice, int64_t plane,
                        tu_lattice *cut)
{
    const int64_t index = plane / lattice->step[1];
    if (plane % lattice->step[1] != 0 || index >= lattice->count[1])
        return false;
    *cut = *lattice;
    cut->values = tu_view_at(sheet->run->problem, &lattice->values, (int64_t[]){0, index, 0, 0}, 0);
    cut->count[1] = 1;
    return true;
}

double tu_sheet_read_lattices(const tu_sheet_worker *worker, const tu_lattice *lattices, int count,
                              char *spectrum)
{
    double peak = 0;
    for (int64_t plane = 0; plane < worker->sheet->depth; plane++) {
        bool is_filled[2] = {false, false};
        for (int part = 0; part < count; part++) {
            tu_lattice cut;
            is_filled[part] = cut_lattice(worker->sheet, &lattices[part], plane, &cut);
            if (!is_filled[part])
                continue;
            const tu_conv_view places = tu_lattice_places(&cut, &worker->planes[part]);
            clear_plane(worker, part);
            tu_box_copy(worker->sheet->run->problem, &places, &cut.values, cut.count, 1);
        }
        peak = tu_higher_peak(peak, read_plane(worker, is_filled, spectrum, plane));
    }
    return peak;
}

void tu_sheet_turn_strip(const tu_sheet_worker *worker, char *strip, bool is_inverse)
{
    const tu_sheet *sheet = worker->sheet;
    const tu_lines rows = tu_fft_lines(sheet->run, strip, 1, pitch(sheet));
    const tu_lines piles = tu_fft_lines(sheet->run, strip, pitch(sheet), 1);
    tu_fft_run(sheet->run, &sheet->across, rows, rows, sheet->depth, is_inverse, worker->scratch);
    if (sheet->depth > 1)
        tu_fft_run(sheet->run, &sheet->through, piles, piles, sheet->columns, is_inverse,
                   worker->scratch);
}

static int64_t reach(const tu_lattice *lattice, int axis)
{
    return (lattice->count[axis] - 1) * lattice->step[axis] + 1;
}

void tu_sheet_write_lattices(const tu_sheet_worker *worker, char *spectrum,
                             const tu_lattice *lattices, int count)
{
    const tu_sheet *sheet = worker->sheet;
    const tu_conv_problem *p = sheet->run->problem;
    const int64_t width = tu_max(reach(&lattices[0], 3), reach(&lattices[count - 1], 3));
    for (int64_t plane = 0; plane < sheet->depth; plane++) {
        bool is_turned = false;
        for (int part = 0; part < count; part++) {
            tu_lattice cut;
            if (!cut_lattice(sheet, &lattices[part], plane, &cut))
                continue;
            if (!is_turned)
                turn_plane(worker, spectrum, plane, tu_min(width, sheet->columns), true);
            is_turned = true;
            const tu_conv_view places = tu_lattice_places(&cut, &worker->planes[part]);
            tu_box_copy(p, &cut.values, &places, cut.count, 1);
        }
    }
}

void tu_sheet_correlate(const tu_sheet *sheet, char *out, const char *a, const char *b,
                        bool accumulates)
{
    for (int64_t plane = 0; plane < sheet->depth; plane++) {
        const int64_t at = vector_bytes(sheet, plane * pitch(sheet));
        sheet->run->loops->multiply(out + at, a + at, b + at, sheet->columns, true, accumulates);
    }
}
