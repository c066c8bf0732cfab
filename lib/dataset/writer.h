/* Writing a dataset. Each kind is one constant, listed in dataset/writer.c.
 *
 * A record is first prepared, which checks and encodes it on any thread, and then put, in order.
 * A picture is always in place before anything that refers to it. */
#ifndef TU_DATASET_WRITER_H
#define TU_DATASET_WRITER_H

#include "dataset/classes.h"
#include "format/image.h"

#define TU_WRITER_KINDS "coco|yolo|voc|tfrecord|tar"
#define TU_YOLO_TASKS "detect|segment|obb|pose"

typedef struct {
    int kind; /* A position in TU_WRITER_KINDS. */
    const char *path;
    const char *split;          /* May be NULL. */
    tu_image_kind image_format; /* TU_IMAGE_OTHER: JPEG, or PNG for what that cannot hold. */
    int task;                   /* A position in TU_YOLO_TASKS, or -1 if none was given. */
    int64_t quality;
    int64_t per_file; /* 0 for all in one. */
    bool no_images;
} tu_write_options;

typedef struct tu_writer_kind tu_writer_kind;

typedef struct {
    const tu_writer_kind *kind;
    const tu_write_options *options;
    void *state;
    tu_classes *classes; /* Those of all records so far, matched by name. */
    tu_table *keys;
    bool is_new; /* PATH was no folder at first. */

    /* The last record's own classes, and where each is in the list. */
    tu_record *last_classes;
    TU_ARRAY(int64_t) places;

    tu_classes *lost_fields; /* The names of those that the kind cannot hold. */
} tu_writer;

/* A prepared record, as a kind is given it. */
typedef struct {
    const tu_record *record; /* Its `boxes` and `keypoints` are f32. */
    const char *key;
    const char *extension;    /* Of its picture, even if that is not written; else NULL. */
    const tu_tensor *picture; /* These two are files' bytes, or NULL. */
    const tu_tensor *mask;
    const tu_tensor *encoded; /* What the kind's `prepare` made, or NULL. */
    int64_t height;           /* 0 if unknown. */
    int64_t width;
    int64_t channels;
    int64_t count;
    const float *boxes;
    const int64_t *labels; /* Indices into the writer's classes. */
} tu_item;

struct tu_writer_kind {
    const char *name;
    const char *fields; /* Those it holds besides a picture with boxes and labels; NULL for all. */
    bool is_packed;     /* It holds samples inside its files, and they need no picture. */
    bool keeps_labels;  /* It stores each record's own labels and classes. */
    bool takes_twins;   /* Two samples may have one key. */

    /* It changes no file. What it creates lasts as long as the writer. */
    bool (*open)(tu_writer *writer);

    /* May be NULL. It runs on any thread, and may give anything costly as `encoded`. */
    bool (*prepare)(const tu_record *record, tu_tensor **encoded);

    /* It refuses an item before it writes any of it. */
    bool (*put)(tu_writer *writer, const tu_item *item);
    bool (*finish)(tu_writer *writer);
};

extern const tu_writer_kind tu_coco_writer;
extern const tu_writer_kind tu_yolo_writer;
extern const tu_writer_kind tu_voc_writer;
extern const tu_writer_kind tu_tfrecord_writer;
extern const tu_writer_kind tu_tar_writer;

/* The scope owns it. The options must outlive it. */
tu_writer *tu_writer_open(const tu_write_options *options);

/* `position` names a record that has no key. */
bool tu_writer_prepare(const tu_writer *writer, tu_record *record, int64_t position);
bool tu_writer_put(tu_writer *writer, const tu_record *record);
bool tu_writer_finish(tu_writer *writer);

/* The fields that preparing adds. No other field's name starts so. */
#define TU_PREPARED "(prepared) "
#define TU_PREPARED_PICTURE TU_PREPARED "picture"
#define TU_PREPARED_EXTENSION TU_PREPARED "extension"
#define TU_PREPARED_SHAPE TU_PREPARED "shape"
#define TU_PREPARED_MASK TU_PREPARED "mask"
#define TU_PREPARED_ENCODED TU_PREPARED "encoded"

bool tu_is_prepared_field(const char *name);

/* The rest is for the kinds. */

/* Writes a whole file, making its folders. The path may be NULL after a failure. */
bool tu_write_text(const char *path, const tu_text *text);

/* PATH/folder/KEY.extension, with the part's name before the key if `by_split`. */
const char *tu_item_path(const tu_writer *writer, const char *folder, bool by_split,
                         const char *key, const char *extension);

/* Fails if an old picture would stay beside the item's, under another extension. Where annotations
 * are found by the key alone, it would get the item's. */
bool tu_check_old_pictures(const tu_writer *writer, const tu_item *item, const char *folder,
                           bool by_split);

/* Writes the item's picture and its mask, if it has them, in those folders. */
bool tu_write_pictures(const tu_writer *writer, const tu_item *item, const char *picture_folder,
                       const char *mask_folder, bool by_split);

/* Keeps other processes that ask likewise out of a folder until the scope ends, where the file
 * system can. They may be writing other parts or shards of the dataset. Accepts NULL. */
bool tu_lock_dataset(const char *folder);

/* Where one of the labels of the record being put is among the writer's classes; -1 on failure. */
int64_t tu_writer_class(tu_writer *writer, const tu_record *record, int64_t label);

/* Whether the row of a per-box flag is set; false if there is no such field. */
bool tu_item_flag(const tu_item *item, const char *field, int64_t row);

/* Makes the folder that tu_item_path's files go in: readers want it even if it has none. */
bool tu_make_item_folder(const tu_writer *writer, const char *folder, bool by_split);

#endif
