#include "op/draw/skeleton.h"

#include "core/carried.h"
#include "op/draw/colour.h"
#include "op/draw/scale.h"

/* COCO's person. The right one of each pair follows the left. */
enum {
    NOSE = 0,
    EYE = 1,
    EAR = 3,
    SHOULDER = 5,
    ELBOW = 7,
    WRIST = 9,
    HIP = 11,
    KNEE = 13,
    ANKLE = 15,
    PERSON_KEYPOINTS = 17
};

#define ON_BOTH_SIDES(from, to)                                                                    \
    {from, to},                                                                                    \
    {                                                                                              \
        (from) + 1, (to) + 1                                                                       \
    }

static const int64_t person[][2] = {
    ON_BOTH_SIDES(SHOULDER, HIP),
    ON_BOTH_SIDES(HIP, KNEE),
    ON_BOTH_SIDES(KNEE, ANKLE),
    ON_BOTH_SIDES(SHOULDER, ELBOW),
    ON_BOTH_SIDES(ELBOW, WRIST),
    ON_BOTH_SIDES(EAR, SHOULDER),
    ON_BOTH_SIDES(EYE, EAR),
    {HIP, HIP + 1},
    {SHOULDER, SHOULDER + 1},
    {EYE, EYE + 1},
    {NOSE, EYE},
    {NOSE, EYE + 1},
};

const tu_tree *tu_class_attributes(const tu_record *sample)
{
    const tu_tensor *field = tu_record_get(sample, TU_DATASET_ATTRIBUTES);
    if (!field || field->dtype != TU_TEXT || field->count != 1 || tu_text_at(field, 0).size == 0)
        return NULL;
    return tu_tree_get(tu_tree_from_json(tu_text_at(field, 0)), "classes");
}

static bool read_bone(const tu_tree *pair, int64_t *bone)
{
    return pair->kind == TU_TREE_LIST && pair->count == 2 && pair->span == 3 &&
           tu_parse_int(pair[1].text, &bone[0]) && tu_parse_int(pair[2].text, &bone[1]) &&
           tu_min(bone[0], bone[1]) >= 0;
}

/* COCO counts keypoints from 1, but some tools write them from 0. */
static bool read_skeleton(const tu_tree *list, int64_t keypoints, tu_skeleton *skeleton)
{
    int64_t(*bones)[2] = tu_alloc(list->count, sizeof *bones);
    if (!bones)
        return false;
    size_t count = 0;
    int64_t first = 1;
    TU_EACH_CHILD(pair, list)
    {
        if (!read_bone(pair, bones[count]))
            continue;
        first = tu_min(first, tu_min(bones[count][0], bones[count][1]));
        count++;
    }
    *skeleton = (tu_skeleton){(const int64_t(*)[2])bones};
    for (size_t i = 0; i < count; i++) {
        if (tu_max(bones[i][0], bones[i][1]) - first >= keypoints)
            continue;
        bones[skeleton->count][0] = bones[i][0] - first;
        bones[skeleton->count++][1] = bones[i][1] - first;
    }
    return true;
}

bool tu_skeleton_of(const tu_tree *classes, const char *name, int64_t keypoints,
                    tu_skeleton *skeleton)
{
    const tu_tree *only = classes && classes->count == 1 ? classes + 1 : NULL;
    const tu_tree *list = tu_tree_get(name ? tu_tree_get(classes, name) : only, "skeleton");
    if (list && list->count > 0)
        return read_skeleton(list, keypoints, skeleton);
    *skeleton = (tu_skeleton){person, keypoints == PERSON_KEYPOINTS ? TU_COUNT(person) : 0};
    return true;
}

/* A model gives a confidence in place of the visibility. */
static bool find_keypoint(const tu_pose_place *place, const tu_tensor *pose, int64_t index,
                          tu_canvas_point *point)
{
    const int64_t width = pose->shape.dim[1];
    point->x = place->origin.x + tu_shown_at(pose, width * index) * place->zoom.x;
    point->y = place->origin.y + tu_shown_at(pose, width * index + 1) * place->zoom.y;
    return width < 3 || tu_shown_at(pose, width * index + 2) >= 0.5;
}

void tu_draw_pose(const tu_canvas *canvas, const tu_pose_place *place, const tu_tensor *pose,
                  const tu_skeleton *skeleton)
{
    const double size = tu_is_terminal(canvas) ? 1.5 : 2 + 2 * place->thickness;
    tu_canvas_point from;
    tu_canvas_point to;
    for (size_t i = 0; i < skeleton->count; i++) {
        const int64_t *bone = skeleton->bones[i];
        if (find_keypoint(place, pose, bone[0], &from) && find_keypoint(place, pose, bone[1], &to))
            tu_draw_line(canvas, from, to, place->thickness * 1.25,
                         tu_mix_colours(tu_distinct_colour(bone[1]), TU_WHITE, 0.25));
    }
    for (int64_t i = 0; i < pose->shape.dim[0]; i++) {
        if (!find_keypoint(place, pose, i, &to))
            continue;
        if (!tu_is_terminal(canvas))
            tu_draw_disc(canvas, to, size + 2, TU_WHITE);
        tu_draw_disc(canvas, to, size, tu_distinct_colour(i));
    }
}
