#include "op/draw/plane.h"

#include <stdio.h>
#include <string.h>

#include "core/sound.h"
#include "core/stored.h"
#include "op/draw/subject.h"

enum {
    MOST_LINES = 16,       /* More columns beside a rate are features, not a sound's channels. */
    FASTEST_FRAMES = 2000, /* A higher rate counts samples. */
    LEAST_SIDE = 32, /* Of a picture with more channels than RGBA, if nothing names its axes. */
    MOST_STRETCH = 100,
};

bool tu_shows_objects(const tu_record *record)
{
    return tu_record_get(record, "boxes") || tu_record_get(record, "masks") ||
           tu_record_get(record, "keypoints");
}

double tu_hertz_of(const tu_record *record, const char *name)
{
    const tu_tensor *field = tu_record_get(record, name);
    const bool is_number =
        field && field->dtype != TU_TEXT && field->count > 0 && !tu_is_deferred(field);
    return is_number && isnormal(tu_shown_at(field, 0)) ? fmax(tu_shown_at(field, 0), 0) : 0;
}

const char *tu_unit_along(const tu_space *space, int axis)
{
    if (isnan(space->spacing[axis]))
        return NULL;
    return space->layout[axis] == 't' ? "seconds" : space->unit;
}

/* Spectrograms */

static int longest_axis(const tu_shape *shape, int first, int except)
{
    int longest = TU_NO_AXIS;
    for (int axis = first; axis < shape->rank; axis++) {
        if (axis != except && (longest < 0 || shape->dim[axis] >= shape->dim[longest]))
            longest = axis;
    }
    return longest;
}

/* Time runs to the right, and frequency upward. */
static bool find_spectrogram(const tu_record *record, const tu_shape *shape, tu_plane *plane)
{
    const double rate = tu_hertz_of(record, "rate");
    const double bin = tu_hertz_of(record, "bin_hz");
    const tu_shape *batch = &tu_record_get(record, rate > 0 ? "rate" : "bin_hz")->shape;
    const int first = tu_batch_rank(shape, batch);
    if (shape->rank < first + 2)
        return false;
    const bool has_frames = rate > 0 && (bin > 0 || rate < FASTEST_FRAMES);
    plane->columns = has_frames ? first : tu_time_axis(shape, batch);
    plane->rows = longest_axis(shape, first, plane->columns);
    /* Channels or pieces may come before the frames. */
    const int last = shape->rank - 1;
    if (has_frames && tu_min(shape->dim[last - 1], shape->dim[last]) > TU_FEW_CHANNELS) {
        plane->columns = last - 1;
        plane->rows = last;
    }
    if (!(rate > 0 && bin > 0) && shape->dim[plane->rows] <= MOST_LINES)
        return false;
    tu_panel *model = &plane->model;
    model->kind = TU_PANEL_HEAT;
    model->runs_up = plane->flips_rows = has_frames;
    model->x_step = rate > 0 ? 1 / rate : bin;
    model->y_step = rate > 0 && bin > 0 ? bin : 1;
    tu_name_axes(model, rate > 0 ? "seconds" : "Hz", rate > 0 && bin > 0 ? "Hz" : NULL);
    return true;
}

/* Volumes */

/* Lengths in the order d, h, w; or without a layout, the axes that have a spacing. */
static int list_lengths(const tu_space *space, int *axes)
{
    int count = 0;
    for (const char *letter = "dhw"; *space->layout && *letter; letter++) {
        if (tu_space_axis(space, *letter) >= 0)
            axes[count++] = tu_space_axis(space, *letter);
    }
    for (int axis = 0; !*space->layout && axis < space->rank; axis++) {
        if (!isnan(space->spacing[axis]))
            axes[count++] = axis;
    }
    return count;
}

/* Samples of colour come last, and in a network's pictures first. */
static bool is_rgb(const tu_space *space, const tu_tensor *values, int axis)
{
    const int64_t count = values->shape.dim[axis];
    if (axis == space->rank - 1)
        return count == 3 || (count == 4 && values->dtype == TU_U8);
    return count == 3 && !tu_space_has_spacing(space) && !strpbrk(space->layout, "td") &&
           (values->dtype == TU_U8 || tu_is_float(values->dtype));
}

/* The direction of the world, as R, A and S count them, that an axis follows most. */
static int direction_of(const tu_space *space, int axis, bool *is_forward)
{
    int column = 0;
    for (int later = axis + 1; later < space->rank; later++)
        column += tu_is_spatial_letter(space->layout[later]);
    int best = 0;
    for (int row = 1; row < 3; row++)
        best = fabs(space->affine[row][column]) > fabs(space->affine[best][column]) ? row : best;
    *is_forward = space->affine[best][column] > 0;
    return fabs(space->affine[best][column]) > 0 ? best : -1;
}

/* As an atlas has it: the top of the head, or else the face, is up. */
static void turn_upright(const tu_space *space, tu_plane *plane)
{
    bool is_forward[2];
    const int axes[] = {plane->rows, plane->columns};
    const int directions[] = {direction_of(space, axes[0], &is_forward[0]),
                              direction_of(space, axes[1], &is_forward[1])};
    if (directions[0] == directions[1] || directions[0] < 0 || directions[1] < 0)
        return;
    const int up = directions[1] > directions[0];
    plane->rows = axes[up];
    plane->columns = axes[!up];
    plane->flips_rows = is_forward[up];
    plane->flips_columns = !is_forward[!up];
    snprintf(plane->model.sides, sizeof plane->model.sides, "%c%c%c%c", "LPI"[directions[!up]],
             "RAS"[directions[!up]], "RAS"[directions[up]], "LPI"[directions[up]]);
}

static void take_spacing(const tu_space *space, tu_plane *plane)
{
    tu_panel *model = &plane->model;
    const double width = space->spacing[plane->columns];
    const double height = space->spacing[plane->rows];
    model->pixel_width = isnan(width) ? 0 : width;
    if (!isnan(width) && !isnan(height))
        model->stretch = fmin(fmax(height / width, 1.0 / MOST_STRETCH), MOST_STRETCH);
    model->x_step = isnan(width) ? 1 : width;
    model->y_step = isnan(height) ? 1 : height;
    snprintf(model->unit, sizeof model->unit, "%s", space->unit);
    tu_name_axes(model, tu_unit_along(space, plane->columns), tu_unit_along(space, plane->rows));
}

static bool find_lengths(tu_gallery_view view, const tu_record *record, const tu_tensor *values,
                         const tu_space *space, tu_plane *plane)
{
    int axes[TU_MAX_RANK];
    int count = list_lengths(space, axes);
    if (count < 2)
        return false;
    /* A cut one voxel thick is seen from the side. */
    for (int i = count - 1; i >= 0 && count > 2; i--) {
        if (values->shape.dim[axes[i]] == 1)
            memmove(&axes[i], &axes[i + 1], (size_t)(--count - i) * sizeof *axes);
    }
    plane->rows = axes[count - 2];
    plane->columns = axes[count - 1];
    const int last = space->rank - 1;
    const int channels = *space->layout ? tu_space_axis(space, 'c')
                         : plane->columns < last && isnan(space->spacing[last]) ? last
                                                                                : TU_NO_AXIS;
    plane->model.kind = view == TU_VIEW_HEAT ? TU_PANEL_HEAT : TU_PANEL_IMAGE;
    plane->model.is_measured = true;
    const bool may_be_labels =
        view == TU_VIEW_LABELS || (view == TU_VIEW_AUTO && tu_may_number_objects(values));
    const bool may_mix = view != TU_VIEW_HEAT && !may_be_labels && channels >= 0;
    if (may_mix && values->shape.dim[channels] > 1 &&
        values->shape.dim[channels] <= TU_MOST_TINTS) {
        plane->channels = channels;
        if (view == TU_VIEW_CHANNELS || !is_rgb(space, values, channels))
            plane->model.paint = TU_PAINT_CHANNELS;
    }
    if (space->has_affine && view != TU_VIEW_HEAT && !tu_shows_objects(record))
        turn_upright(space, plane);
    take_spacing(space, plane);
    return true;
}

/* With nothing but a shape to go by, the last axes are shown. */
static bool find_by_shape(tu_gallery_view view, const tu_record *record, const char *name,
                          tu_plane *plane)
{
    const tu_tensor *values = tu_record_get(record, name);
    const int rank = values->shape.rank;
    const int64_t *dim = values->shape.dim;
    const tu_gallery_view usual = tu_view_for(view, record, name);
    const bool may_tint = rank > 2 && dim[rank - 1] <= TU_MOST_TINTS;
    const bool is_tinted =
        may_tint && (view == TU_VIEW_CHANNELS ||
                     (view == TU_VIEW_AUTO && tu_panel_rank(TU_VIEW_IMAGE, &values->shape) == 2 &&
                      tu_min(dim[rank - 3], dim[rank - 2]) >= LEAST_SIDE));
    const bool is_huge = tu_tensor_size(values) > TU_MOST_HELD && !tu_shows_objects(record);
    if (usual == TU_VIEW_PLOT || !(is_tinted || is_huge))
        return false;
    const bool has_channels = is_tinted || tu_panel_rank(usual, &values->shape) == 3;
    plane->channels = has_channels ? rank - 1 : TU_NO_AXIS;
    plane->columns = rank - 1 - has_channels;
    plane->rows = plane->columns - 1;
    plane->model.kind = usual == TU_VIEW_HEAT && !is_tinted ? TU_PANEL_HEAT : TU_PANEL_IMAGE;
    plane->model.paint = is_tinted ? TU_PAINT_CHANNELS : TU_PAINT_PICTURE;
    return true;
}

bool tu_find_plane(tu_gallery_view view, const tu_record *record, const char *name,
                   const tu_space *space, tu_plane *plane)
{
    const tu_tensor *values = tu_record_get(record, name);
    *plane = (tu_plane){.channels = TU_NO_AXIS, .model = {.x_step = 1, .y_step = 1}};
    if (values->shape.rank < 2 || view > TU_VIEW_HEAT)
        return false;
    const bool is_timed = tu_hertz_of(record, "rate") > 0 || tu_hertz_of(record, "bin_hz") > 0;
    if (find_lengths(view, record, values, space, plane))
        return true;
    if (is_timed && (view == TU_VIEW_AUTO || view == TU_VIEW_HEAT) && strcmp(name, "image") != 0 &&
        find_spectrogram(record, &values->shape, plane))
        return true;
    return find_by_shape(view, record, name, plane);
}
