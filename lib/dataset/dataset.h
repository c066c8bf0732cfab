/* Reading one dataset. Each kind is one constant, listed in dataset/dataset.c.
 *
 * Opening a dataset lists its samples and classes, and decodes nothing. Loading a sample is the
 * costly part, and runs on any thread. */
#ifndef TU_DATASET_DATASET_H
#define TU_DATASET_DATASET_H

#include "dataset/classes.h"
#include "dataset/files.h"
#include "dataset/folder/names.h"
#include "format/image/image.h"

/* In the order in which they are tried. */
#define TU_DATASET_KINDS "coco|yolo|voc|tfrecord|tar|csv|jsonl|labelstudio|cvat|files"

/* The strings may be NULL. */
typedef struct {
    int kind; /* A position in TU_DATASET_KINDS; -1 to go by what the source holds. */
    const char *images;
    const char *detections;
    const char *mask_folder;
    const char *split;
    const tu_classes *classes;        /* If they are fixed. */
    const tu_classes *joint_classes;  /* If not NULL, those and more that samples may have. */
    const struct tu_csv_options *csv; /* NULL unless the call says how tables are written. */
    int channels;                     /* 0 keeps the file's own. */
    bool masks;
    bool no_images;
} tu_read_options;

typedef struct tu_dataset_kind tu_dataset_kind;

/* What is left to do for --split once a dataset is open. */
typedef enum {
    TU_CHOSEN,
    TU_BY_FIELD,        /* Packed samples tell their parts in `split`. */
    TU_BY_FIELD_IF_ANY, /* If none does, all are taken. */
} tu_part_choice;

typedef struct {
    const tu_dataset_kind *kind;
    const tu_read_options *options;
    const char *source;
    const tu_entries *entries; /* NULL unless the source is a folder. */
    tu_input *pipe;            /* NULL unless it can be read only once. */
    tu_folder_mark mark;
    tu_classes *parts; /* Their names, as far as they are known. */

    /* For `open` to fill. */
    tu_samples *samples; /* Of a packed dataset, the files that hold them. The keys of their
                            samples get any folder that the file's own key has. */
    tu_part_choice choice;
    tu_classes *classes; /* NULL if it has none. */
    bool has_boxes;      /* Then a sample that does not speak of boxes has none. */
    bool is_multi_label; /* Some sample is of several classes. */
    const char *picture_folder;
    void *state;
} tu_dataset;

/* One sample on its way into a record. */
typedef struct {
    const tu_dataset *dataset;
    const tu_sample *sample;
    const tu_record *packed; /* What `unpack` gave. */
    tu_record *record;       /* It has its key already. */

    /* The size that the annotation was made for: what it declares, else 0 until the picture has
     * been loaded. `turn` is the EXIF orientation, if that size is the one before turning. */
    int64_t height;
    int64_t width;
    int turn;
    bool has_fractions; /* Its boxes are fractions, so they fit a picture of any size. */

    tu_image_info info; /* The picture's own; zeros until it has been loaded. */
    const char *file;   /* The picture's own, if it has one. */
    const char *member; /* Else what a message calls it in an archive, or NULL. */
    bool defers;        /* A JPEG may stay undecoded (format/image/deferred.h). */
    bool seeks_labels;  /* Nothing else will be used, so the picture need not be opened. */
} tu_loading;

struct tu_dataset_kind {
    /* `head` is the start of a file, and empty for a folder. */
    bool (*matches)(const tu_dataset *dataset, tu_bytes head);
    bool (*open)(tu_dataset *dataset);

    /* Only for a packed dataset, whose samples lie inside larger files. `enter` gives a counted
     * object, from which `unpack` takes one sample after another, with its key and any `split` but
     * not decoded; NULL at the end. After a failure it goes on with what can still be read. */
    void *(*enter)(const tu_dataset *dataset, const tu_sample *file, tu_input *input);
    bool (*unpack)(void *cursor, tu_record **packed);

    /* Fills the record. Its labels are indices into the dataset's classes, or into its own. */
    bool (*load)(tu_loading *loading);

    bool has_splits;
    bool has_masks;
    bool takes_image_folder;
};

extern const tu_dataset_kind tu_coco_kind;
extern const tu_dataset_kind tu_yolo_kind;
extern const tu_dataset_kind tu_voc_kind;
extern const tu_dataset_kind tu_tfrecord_kind;
extern const tu_dataset_kind tu_tar_kind;
extern const tu_dataset_kind tu_box_table_kind;
extern const tu_dataset_kind tu_lines_kind;
extern const tu_dataset_kind tu_label_studio_kind;
extern const tu_dataset_kind tu_cvat_kind;
extern const tu_dataset_kind tu_files_kind;

/* The scope owns it. The arguments must outlive it. */
tu_dataset *tu_dataset_open(const char *source, const tu_read_options *options);

/* The rest is for the kinds. */

/* Opens one of the dataset's files, which may be its pipe. An error names the path. */
tu_input *tu_dataset_input(const tu_dataset *dataset, const char *path,
                           const tu_before_wait *before_wait);

/* The key for a packed sample that has no name: its file's stem and its position. */
char *tu_numbered_key(const char *path, int64_t number);

/* The folder of --images; else the first of `guesses`, which are relative to the annotation file
 * and end with NULL, that holds the picture of this name; else that file's folder. */
const char *tu_picture_folder(const tu_dataset *dataset, const char *annotation_file,
                              const char *const *guesses, const char *name);

#endif
