/* What the files behind follow.h share. */
#ifndef TU_OP_IMAGE_FOLLOW_STEPS_H
#define TU_OP_IMAGE_FOLLOW_STEPS_H

#include "op/image/fate.h"
#include "op/image/follow.h"

/* NULL also for what np.array([]) gives: no objects, and no shape to check. */
tu_tensor *tu_find_objects(const tu_record *record, const char *name);

/* A copy in f64 to work on; and the way back, to a float type. */
tu_tensor *tu_open_values(tu_tensor *tensor);
bool tu_store_reals(tu_record *record, const char *name, tu_tensor *values);

/* The record's boxes in f64, once they and their fields are known to be sound; and one of them. */
tu_tensor *tu_open_boxes(const tu_record *record);
tu_bounds tu_bounds_at(const tu_tensor *boxes, int64_t row);

/* Axis `first` of the field is its height; one axis before that, and one behind, may be there. */
bool tu_follow_mask(tu_record *record, const char *name, int first, const tu_path *path,
                    const tu_sampling *sampling);

bool tu_follow_size(tu_record *record, const tu_path *path);

/* Keypoints, and all that tells left from right. */
bool tu_follow_keypoints(tu_record *record, const tu_path *path, const tu_following *how);
bool tu_cover_keypoints(tu_record *record, tu_bounds cover);

/* What happens to the objects: the path, or if there is a cover, that over the path's one frame. */
typedef struct {
    const tu_path *path;
    const tu_bounds *cover;
    const tu_following *how;
} tu_change;

/* Boxes with their outlines, parts and areas, after masks have followed. `old_masks` may be NULL.
 */
bool tu_follow_objects(tu_record *record, const tu_tensor *old_masks, const tu_change *change);

/* Gives NULL if the record has no runs. */
bool tu_sampler_for_runs(const tu_record *record, const tu_path *path, bool antialias,
                         const tu_run_sampler **sampler);

static inline tu_bounds tu_bounds_of(tu_region region)
{
    return (tu_bounds){{(double)region.columns.begin, (double)region.rows.begin},
                       {(double)region.columns.end, (double)region.rows.end}};
}

#endif
