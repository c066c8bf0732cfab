/* The fields that carry what a dataset says besides boxes and labels. A record that lacks one means
 * the same as one whose field is blank. */
#ifndef TU_CORE_CARRIED_H
#define TU_CORE_CARRIED_H

/* f64, N,P,2: the x, y of each object's polygons, in pixels. A row of NaN stands between two
 * polygons, and such rows fill the rest. An oriented box is a polygon of four corners. */
#define TU_POLYGONS "box_polygons"

/* u32, N,R: COCO's run lengths over the picture, filled up with zeros. */
#define TU_RUNS "box_runs"

/* f32, N,M,4: the boxes of each object's parts, such as head and hands; NaN where there is none. */
#define TU_BOX_PARTS "box_parts"

/* i64, N,K: the keypoint that takes the place of each in a mirrored picture. */
#define TU_FLIP_INDEX "box_flip_idx"

/* Text: a JSON object without blanks, or nothing. The first is a vector, with the members of each
 * object that no other field has; the second has those of the picture. The third has "classes",
 * with the members of each class under its name, and a member for the source's format. */
#define TU_BOX_ATTRIBUTES "box_attributes"
#define TU_IMAGE_ATTRIBUTES "image_attributes"
#define TU_DATASET_ATTRIBUTES "dataset_attributes"

/* Text: the name of the part that the sample is in, such as train. */
#define TU_SPLIT "split"

#endif
