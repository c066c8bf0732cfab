/* taugment and the record's axes: which it takes for a picture's, and what its moves make of them.
 */
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "op/image/path.h"
#include "op/spatial.h"
#include "tool/taugment.h"

const char *tu_taugment_layout(const tu_call *call, const tu_record *record, const char *field)
{
    const taugment *self = call->state;
    const tu_tensor *image = self->layout ? NULL : tu_record_get(record, field);
    if (!image)
        return self->layout;
    const tu_space space = tu_record_space(record, image);
    return tu_plain_layout(&space, 2, 'c');
}

/* `back` leads from the new pixels' edges to the old ones', with x before y. */
static tu_space along_axes(const tu_space *space, const int axes[2], const double *back)
{
    const bool swaps = back[0] == 0;
    tu_space moved = *space;
    for (size_t old = 0; old < 2; old++) {
        const double step = back[3 * old + (old ^ swaps)];
        moved = tu_space_along(&moved, axes[old], step, back[3 * old + 2] + (step - 1) / 2);
    }
    if (!swaps)
        return moved;
    tu_arrangement arrangement = tu_arrangement_of(&(tu_shape){.rank = space->rank});
    arrangement.from[axes[0]] = axes[1];
    arrangement.from[axes[1]] = axes[0];
    moved = tu_space_arranged(&moved, &arrangement);
    return tu_space_relabelled(&moved, space->layout);
}

/* There is still a spacing if the new axes are at right angles in the world. */
static tu_space turned(const tu_space *space, const int axes[2], const double *back)
{
    const double old[2] = {space->spacing[axes[0]], space->spacing[axes[1]]};
    double lengths[2];
    for (size_t i = 0; i < 2; i++)
        lengths[i] = hypot(back[i] * old[0], back[3 + i] * old[1]);
    const double overlap =
        back[0] * back[1] * old[0] * old[0] + back[3] * back[4] * old[1] * old[1];
    const bool is_square = fabs(overlap) <= 1e-9 * lengths[0] * lengths[1];
    tu_space moved = *space;
    for (size_t i = 0; i < 2; i++)
        moved = tu_space_along(&moved, axes[i], is_square ? lengths[i] / old[i] : NAN, NAN);
    return moved;
}

static tu_space moved_by(const tu_space *space, const int axes[2], const tu_homography *matrix)
{
    if (matrix->at[6] != 0 || matrix->at[7] != 0) {
        const tu_space moved = tu_space_along(space, axes[0], NAN, NAN);
        return tu_space_along(&moved, axes[1], NAN, NAN);
    }
    const tu_homography inverse = tu_homography_inverse(matrix);
    const double *back = inverse.at;
    return (back[1] == 0 && back[3] == 0) || (back[0] == 0 && back[4] == 0)
               ? along_axes(space, axes, back)
               : turned(space, axes, back);
}

tu_space tu_taugment_space(const tu_space *space, const char *layout, const tu_tensor *moves)
{
    if (!layout)
        layout = space->rank == 2 ? "hw" : space->rank == 3 ? "hwc" : "nhwc";
    const int axes[2] = {(int)strcspn(layout, "w"), (int)strcspn(layout, "h")};
    tu_space common = tu_space_unknown(space->rank);
    for (int64_t first = 0; moves && first + 9 <= moves->count; first += 9) {
        tu_homography matrix;
        memcpy(matrix.at, (const double *)moves->data + first, sizeof matrix.at);
        const tu_space own = moved_by(space, axes, &matrix);
        common = first == 0 ? own : tu_space_common(&common, &own);
    }
    return common;
}
