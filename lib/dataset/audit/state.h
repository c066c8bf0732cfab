/* What the audit's files share. */
#ifndef TU_DATASET_AUDIT_STATE_H
#define TU_DATASET_AUDIT_STATE_H

#include "dataset/audit/audit.h"
#include "dataset/audit/fingerprint.h"
#include "dataset/classes.h"

typedef enum {
    TU_BACKGROUND,
    TU_BLANK,
    TU_TINY_BOX,
    TU_AMBIGUOUS_BOX,
    TU_UNSEEN_CLASS,
    TU_EMPTY_BOX, /* This and the later ones are findings by nature. */
    TU_REVERSED_BOX,
    TU_OUTSIDE_BOX,
    TU_DOUBLED_BOX,
    TU_DUPLICATE,
    TU_NEAR_DUPLICATE,
    TU_CONFLICT,
    TU_LEAK,
    TU_REMARK_KIND_COUNT,
} tu_remark_kind;

/* In place of an index. */
enum { TU_NOTHING = -1 };

typedef struct {
    size_t key; /* Where it starts in the audit's `keys`. */
    int64_t part;
    int64_t label;     /* Among the audit's `labels`. */
    int64_t original;  /* The first sample with the very same picture, which may be itself. */
    int64_t thumbnail; /* That of the original. */
} tu_audit_sample;

/* A sample as a remark names it: in its own part, or in another that lists it too. */
typedef struct {
    int64_t sample;
    int64_t part;
} tu_mention;

typedef struct {
    tu_range mentions;
    int64_t class; /* Of the box, or the one that is unseen. */
    int64_t row;   /* Of the box. */
    float box[4];
    int64_t twin_row; /* Of an earlier box in the same place. */
    int64_t twin_class;
    bool is_exact; /* The pictures are identical. */
} tu_remark;

#define TU_BARE_REMARK                                                                             \
    ((tu_remark){                                                                                  \
        .class = TU_NOTHING, .row = TU_NOTHING, .twin_row = TU_NOTHING, .twin_class = TU_NOTHING})

/* What a class is counted in. */
typedef enum { TU_IN_BOXES, TU_IN_SAMPLES, TU_UNITS } tu_class_unit;

/* COCO's small, medium and large. */
enum { TU_SIZE_BANDS = 3 };

typedef struct {
    int64_t count[TU_UNITS];
} tu_class_tally;

typedef struct {
    int64_t samples;
    int64_t boxes;
    int64_t boxes_by_size[TU_SIZE_BANDS];
    int64_t labelled[TU_UNITS];
    TU_ARRAY(tu_class_tally) classes; /* It may end early. */
} tu_part_figures;

/* A class that a sample has, for itself or for a box. */
typedef struct {
    int64_t class;
    int64_t sample;
} tu_class_use;

struct tu_audit {
    tu_object object;
    double tolerance;
    bool is_finding[TU_REMARK_KIND_COUNT];

    tu_classes *parts; /* Their names; "" stands for none. */
    tu_classes *classes;
    tu_classes *labels;         /* Each a class's name, or several with commas. */
    uint64_t names_hash;        /* Of the last record's `classes`, which mostly repeat; */
    TU_ARRAY(int64_t) class_of; /* and which of the audit's each is. */

    tu_text *keys;
    TU_ARRAY(tu_audit_sample) samples;
    TU_ARRAY(tu_thumbnail) thumbnails;
    tu_dict *originals; /* The first sample with each hash. */
    int64_t pictures;   /* The samples that could be compared by their looks. */
    int64_t unsized;    /* Those whose boxes have no picture's size to be held against. */
    bool has_boxes;

    TU_ARRAY(tu_part_figures) figures; /* By part. */
    tu_part_figures total;
    TU_ARRAY(float) sides[2];        /* The widths and heights of boxes; sorted, in the end. */
    TU_ARRAY(tu_class_use) held_out; /* What the samples of val and test have. */

    TU_ARRAY(tu_mention) mentions;
    TU_ARRAY(tu_remark) remarks[TU_REMARK_KIND_COUNT];
};

/* audit.c */

const char *tu_remark_name(tu_remark_kind kind);

/* Mentions come first, and the next remark has all since `first_mention`. */
bool tu_audit_mention(tu_audit *audit, int64_t sample);
bool tu_audit_remark(tu_audit *audit, tu_remark_kind kind, size_t first_mention, tu_remark remark);

/* One about the sample that is being added. */
bool tu_audit_remark_on_last(tu_audit *audit, tu_remark_kind kind, tu_remark remark);

static inline const char *tu_name_in(const tu_classes *names, int64_t index)
{
    return names->list.items[index].name;
}

static inline const char *tu_audit_key(const tu_audit *audit, int64_t sample)
{
    return audit->keys->data + audit->samples.items[sample].key;
}

static inline bool tu_audit_has_parts(const tu_audit *audit)
{
    return audit->figures.count > 1 || (audit->figures.count == 1 && *tu_name_in(audit->parts, 0));
}

/* Of the boxes' widths or heights: the least for 0, the median for 1, the greatest for 2. */
double tu_audit_side(const tu_audit *audit, int axis, int which);

/* balance.c */

/* Takes up the names in a record's `classes`. */
bool tu_audit_read_classes(tu_audit *audit, const tu_record *record);

/* Counts the class that one of these labels names for the last sample, and gives its index. */
bool tu_audit_count_class(tu_audit *audit, const tu_tensor *labels, int64_t at, tu_class_unit unit,
                          int64_t *class);

/* Counts the record's `label` for the last sample. */
bool tu_audit_count_label(tu_audit *audit, const tu_record *record);

bool tu_audit_find_unseen(tu_audit *audit);

static inline int64_t tu_class_count(const tu_part_figures *part, size_t class, tu_class_unit unit)
{
    return class < part->classes.count ? part->classes.items[class].count[unit] : 0;
}

/* boxes.c */

/* Fails if the record's boxes cannot be read. */
bool tu_audit_check_boxes(const tu_record *record);

/* Those of the last sample, which passed the check. */
bool tu_audit_add_boxes(tu_audit *audit, const tu_record *record);

/* copies.c */

bool tu_audit_find_copies(tu_audit *audit);

#endif
