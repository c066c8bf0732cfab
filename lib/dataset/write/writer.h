/* Writing a dataset. Each kind is one constant, listed in dataset/write/writer.c.
 *
 * A record is first prepared, which checks and encodes it on any thread, and then put, in order.
 * Every file goes through one transaction, so nothing shows before the end. */
#ifndef TU_DATASET_WRITE_WRITER_H
#define TU_DATASET_WRITE_WRITER_H

#include "dataset/classes.h"
#include "dataset/dataset.h"
#include "dataset/write/losses.h"
#include "format/image/image.h"
#include "io/transaction.h"

#define TU_WRITER_KINDS "coco|yolo|voc|folders|tfrecord|tar|coco-results"
#define TU_YOLO_TASKS "detect|segment|obb|pose"

typedef struct {
    int kind; /* A position in TU_WRITER_KINDS. */
    const char *path;
    const char *split;          /* May be NULL. */
    tu_image_kind image_format; /* TU_IMAGE_OTHER to choose for each picture. */
    int task;                   /* A position in TU_YOLO_TASKS, or -1 if none was given. */
    int64_t quality;            /* 0 if none was given. */
    int64_t per_file;           /* 0 for all in one. */
    const char *truth;          /* May be NULL. */
    bool scores;
    bool no_images;
    bool adds;
    bool replaces;
} tu_write_options;

typedef struct tu_writer_kind tu_writer_kind;

/* What PATH holds already. */
typedef struct {
    bool is_flat;         /* It has samples that are in no part. */
    tu_classes *parts;    /* Their names. */
    const char *stranger; /* A packed file that is no part's, and not named as twrite would. */
} tu_old_layout;

/* A sample that the run has put into a kind with a file for each. */
typedef struct {
    int64_t part; /* Among the writer's. */
    char *stem;
    char *picture; /* Its path; NULL if none was written. */
    char *key;     /* NULL unless the kind makes another stem of it. */
    const char *home;
    bool is_changed; /* Its pixels are not known to be its source's. */
} tu_new_sample;

typedef struct {
    const tu_writer_kind *kind;
    const tu_write_options *options;
    void *state;
    tu_transaction *transaction; /* NULL if PATH is no plain file or folder. */
    bool is_folder;              /* Else PATH names a file, or a numbered series. */
    bool is_new;                 /* PATH was not there at first. */
    const char *picture_folder;  /* At first the kind's. */
    tu_old_layout old;
    const tu_dataset
        *foreign; /* The old one, if its samples are not where the kind puts its own. */

    tu_classes *parts;            /* The names of those written; only "" if there are none. */
    TU_ARRAY(void *) part_states; /* What the kind keeps for each: counted objects. */
    bool has_started;
    int64_t count;      /* Of the records that have been put. */
    tu_portion portion; /* The largest that a record has claimed. */
    tu_part_role role;  /* Of the last key that started with a part's name. */
    tu_dict *stems;     /* To positions in `samples`. */
    TU_ARRAY(tu_new_sample) samples;

    tu_classes *classes; /* Those of all records so far, matched by name. */
    /* The last record's own classes, and where each is in the list. */
    tu_record *last_classes;
    TU_ARRAY(int64_t) places;

    const char *fields; /* Those that the kind holds; at first its own list. */
    tu_losses *losses;
    tu_file_set *homes; /* Those of the items that have been put. */
    bool reads_itself;  /* One of those is inside PATH. */
    const char *last_home;
    bool changes_pictures;
    bool has_shortened_key; /* It has left a folder named images out of one. */
    tu_classes *vacated;    /* The paths of folders that go, if they are empty in the end. */
    int64_t masks;          /* How many items have had one. */
    tu_text *colour_map;
} tu_writer;

/* A prepared record, as a kind is given it. */
typedef struct {
    const tu_record *record; /* Its `boxes` and `keypoints` are f32. */
    const char *key;
    int64_t part;             /* Among the writer's. */
    const char *stem;         /* Where its files go below the kind's folders. */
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
    const char *home;      /* Its record's, else the folder of its `path`; may be NULL. */
    tu_losses *losses;
} tu_item;

/* The name may be NULL. */
static inline void tu_item_loses(const tu_item *item, const tu_loss *loss, const char *name)
{
    tu_lose(item->losses, loss, item->home, name);
}

struct tu_writer_kind {
    const char *name;
    const char *fields; /* Those it holds besides a picture with boxes and labels; NULL for all. */
    bool keeps_labels;  /* It stores each record's own labels and classes. */
    bool takes_twins;   /* Two samples may have one key. */
    bool holds_no_pictures;

    /* Of a packed kind, which holds samples inside its files, and whose samples need no picture. */
    const char *extensions;

    /* Of the others. Without a folder for annotations, one file describes all samples. */
    const char *picture_folder;
    const char *mask_folder;
    const char *annotation_folder;
    const char *annotation_extension;
    bool shares_folders; /* Its parts have none of their own. */

    /* These two change no file. `open` may be NULL; what it creates lasts as long as the writer. */
    bool (*open)(tu_writer *writer);
    bool (*survey)(const tu_writer *writer, tu_old_layout *old);

    /* May be NULL. It comes before the first record is put, once its portion is known. */
    bool (*start)(tu_writer *writer);

    /* May be NULL. It runs on any thread, and may give anything costly as `encoded`. */
    bool (*prepare)(const tu_record *record, tu_tensor **encoded);

    /* May be NULL. It turns a key without its part's folder into a stem without that. */
    const char *(*place_in_part)(const tu_record *record, const char *name);

    /* It refuses an item before it writes any of it. */
    bool (*put)(tu_writer *writer, const tu_item *item);

    /* Other jobs are locked out by then. */
    bool (*finish)(tu_writer *writer);
};

extern const tu_writer_kind tu_coco_writer;
extern const tu_writer_kind tu_yolo_writer;
extern const tu_writer_kind tu_voc_writer;
extern const tu_writer_kind tu_folders_writer;
extern const tu_writer_kind tu_coco_results_writer;
extern const tu_writer_kind tu_tfrecord_writer;
extern const tu_writer_kind tu_tar_writer;

static inline bool tu_is_packed(const tu_writer_kind *kind)
{
    return kind->extensions;
}

/* Whether no file lists the samples, so that some can be added by their files alone. */
static inline bool tu_has_loose_samples(const tu_writer_kind *kind)
{
    return kind->annotation_folder || kind->place_in_part;
}

/* The scope owns it. The options must outlive it. */
tu_writer *tu_writer_open(const tu_write_options *options);

/* `position` names a record that has no key. */
bool tu_writer_prepare(const tu_writer *writer, tu_record *record, int64_t position);
bool tu_writer_put(tu_writer *writer, const tu_record *record);

/* `has_skipped` says that bad records were left out, whose old samples then stay. */
bool tu_writer_finish(tu_writer *writer, bool has_skipped);

/* The fields that preparing adds. No other field's name starts so. */
#define TU_PREPARED "(prepared) "
#define TU_PREPARED_PICTURE TU_PREPARED "picture"
#define TU_PREPARED_EXTENSION TU_PREPARED "extension"
#define TU_PREPARED_ORIGIN TU_PREPARED "origin"
#define TU_PREPARED_SHAPE TU_PREPARED "shape"
#define TU_PREPARED_MASK TU_PREPARED "mask"
#define TU_PREPARED_ENCODED TU_PREPARED "encoded"
#define TU_PREPARED_CHANGED TU_PREPARED "changed"
#define TU_PREPARED_COVERS_ALPHA TU_PREPARED "covers alpha"

bool tu_is_prepared_field(const char *name);

/* A record's picture as a file. */
typedef struct {
    int64_t shape[3]; /* Zeros while unknown. */
    const char *extension;
    const char *origin; /* The file that it is a copy of; may be NULL. */
    tu_tensor *bytes;   /* NULL if it is not written. */
    bool is_changed;    /* It is an image, and not known to be as it was read. */
    bool covers_alpha;  /* It has none, and takes the place of a file that is not opaque. */
} tu_picture_file;

/* Takes `image` or `path` out of a record that has its key. */
bool tu_prepare_picture(const tu_writer *writer, tu_record *record, tu_picture_file *file);

/* The rest is for the kinds. */

/* All of an item but its part and its stem. */
bool tu_writer_describe(tu_writer *writer, const tu_record *record, tu_item *item);

/* Where one of the labels of the record being put is among the writer's classes; -1 on failure. */
int64_t tu_writer_class(tu_writer *writer, const tu_record *record, int64_t label);

/* Whether the row of a per-box flag is set; false if there is no such field. */
bool tu_item_flag(const tu_item *item, const char *field, int64_t row);

/* Has a folder removed after the commit, if it is empty then. The path may be NULL after a failure.
 */
bool tu_vacate(const tu_writer *writer, const char *folder);

/* Writes a whole file. The path and the text may be NULL after a failure. */
bool tu_write_text(const tu_writer *writer, const char *path, const tu_text *text);

#endif
