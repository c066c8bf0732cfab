/* Where the files of a YOLO dataset are. The scope owns what is made. */
#ifndef TU_DATASET_YOLO_YOLO_H
#define TU_DATASET_YOLO_YOLO_H

#include "dataset/dataset.h"
#include "dataset/yolo/labels.h"

/* The members of the YAML file that name a part's pictures. */
#define TU_YOLO_SPLITS "train|val|test|valid|validation|minival"

#define TU_YOLO_NAME_FILES "classes.txt|obj.names|classes.names|_darknet.labels"

/* A folder's YAML file that names classes or parts, and its file of names; else NULL. */
const char *tu_yolo_find_yaml(const char *folder, const tu_entries *entries);
const char *tu_yolo_find_names(const char *folder);

/* The folder or list that the YAML file in a folder means by a name, and the root that it lies in;
 * NULL if it is not there. */
const char *tu_yolo_find_part(const char *folder, const tu_tree *yaml, const char *name,
                              const char **root);

/* Whether a member of the YAML file names a part. */
bool tu_yolo_is_part(const tu_tree *member);

/* Whether a folder has label files of its own, or has CVAT's folders of them. */
bool tu_yolo_has_loose_labels(const char *folder, const tu_entries *entries);
bool tu_yolo_is_cvat_export(const tu_entries *entries);

/* The rest is for the reader's own files. */

typedef struct {
    const char *folder;        /* The source, or where its paths start. */
    const tu_entries *entries; /* NULL if a file is the source. */
    const char *yaml_path;
    const tu_tree *yaml; /* NULL if there is none. */
    const char *darknet; /* Darknet's .data file, or NULL. */
    bool is_listed;      /* Only the pictures in its lists count. */
} tu_yolo_source;

/* What a sample's number says. A misnamed one has an annotation that is nearly its label file. */
enum { TU_YOLO_SOUND, TU_YOLO_MISNAMED };

/* The pictures of the part that the options choose, or of all, with their label files. */
tu_samples *tu_yolo_find_samples(const tu_yolo_source *source, const tu_read_options *options);

/* The value of a setting in Darknet's .data file, and the file that it names; else NULL. */
const char *tu_yolo_darknet_setting(const char *path, const char *name);
const char *tu_yolo_darknet_file(const char *path, const char *name);

/* The first such file among a folder's entries; else NULL. */
const char *tu_yolo_find_darknet(const char *folder, const tu_entries *entries);

/* The folder from which its paths start: the one above data or cfg, else its own. */
const char *tu_yolo_darknet_root(const char *path);

/* Where a path that was written elsewhere leads within a folder: the longest end of it that is
 * there. NULL if none is. */
const char *tu_yolo_find_moved(const char *folder, const char *path);

/* The last folder named images in a path, below the root if the path is there; else NULL. */
const char *tu_yolo_images_in(const char *root, const char *path);

/* The pictures that one folder or list gives. */
typedef struct {
    const char *root;
    const char *folder; /* That one, or where the list is. */
    bool is_list;
    tu_samples *pictures;
    bool is_for_ultralytics; /* Labels that it would not find are an error. */
} tu_yolo_batch;

/* Gives each its label file as its annotation. They are in `label_folder` unless that is NULL. */
bool tu_yolo_pair_labels(const tu_yolo_batch *batch, const char *label_folder);

#endif
