/* The steps of loading a sample that the kinds of dataset share. */
#ifndef TU_DATASET_READ_LOADING_H
#define TU_DATASET_READ_LOADING_H

#include "dataset/dataset.h"
#include "dataset/read/colour_map.h"

/* Adds a field of zeros, and returns its data. The size is limited: a few words of an annotation
 * can ask for any number of masks or keypoints. */
void *tu_add_zeros(tu_record *record, const char *name, tu_dtype dtype, const tu_shape *shape);

bool tu_set_int(tu_record *record, const char *name, int64_t value);

/* Adds the `label` of a sample of these classes, all of which the dataset has. If that is
 * multi-label, it is a 0 or 1 for each class, in floats so that nothing takes them for indices. */
bool tu_set_label(const tu_loading *loading, const char *const *names, int64_t count);

/* Adds the fields of another record that this one lacks. */
bool tu_add_fields(tu_record *record, const tu_record *others);

/* Adds `image`, or with --no-images `size`, from a picture file's bytes. It settles the loading's
 * height, width and turn. */
bool tu_load_picture(tu_loading *loading, const tu_tensor *bytes);

/* Whether the picture's file is a TIFF stack that is given as any tool gives it, pages first. */
bool tu_is_volume(const tu_loading *loading);

/* Reads a tensor of two axes or more, as any tool would, that stands where a picture should. */
tu_tensor *tu_decode_array(const tu_tensor *bytes);

/* Fails if the path, which may be NULL, names a picture format that is not read. */
bool tu_check_picture_format(const char *path, tu_bytes file);

/* Adds the `size` that the annotation declares, if it does. */
bool tu_load_declared_size(const tu_loading *loading);

/* Whether bytes can be a text field: UTF-8 without zeros. */
bool tu_is_plain_text(tu_bytes bytes);

/* As tu_load_picture, from a file, with `path` too if there is no `image`. With --no-images the
 * file may be missing, and then the declared size stands. A file of tensors gives `x`, or its own
 * fields. */
bool tu_load_file(tu_loading *loading, const char *path);

/* For fields that came without types: makes `boxes` f32 and N,4, and empty `labels` i64. */
bool tu_settle_box_types(tu_record *record);

/* The part of that which gives the fields of core/carried.h their types and lost axes. */
bool tu_settle_carried_types(tu_record *record);

/* With --masks, paints `masks` for boxes that lack them: each one's outline, or else the box. A
 * packed sample without outlines is left as it was stored. */
bool tu_paint_masks(const tu_loading *loading);

/* Decodes a class per pixel: a palette's indices, grey values, or alpha where that alone tells. */
tu_tensor *tu_decode_mask(const tu_tensor *bytes);

/* The masks of --mask-dir, which the scope owns; and the step that adds a sample's as `mask`. */
typedef struct tu_mask_folder tu_mask_folder;
const tu_mask_folder *tu_mask_folder_open(const char *path);
bool tu_load_mask(const tu_mask_folder *self, const tu_loading *loading, const char *key);

/* NULL if they have no colour map, or `self` is NULL. */
const tu_colour_map *tu_mask_colours(const tu_mask_folder *self);

/* Gives a record without classes those of the masks' colour map. `self` may be NULL. */
bool tu_name_mask_classes(const tu_mask_folder *self, tu_record *record);

/* Holds the size that the annotation declares against the picture's. */
void tu_settle_size(tu_loading *loading, const tu_image_info *info);

/* Turns and scales the annotation from the size that it was made for to the picture's, and puts
 * swapped corners in order. It fails if the two sizes differ in shape. */
bool tu_fit_annotation(const tu_loading *loading);

#endif
