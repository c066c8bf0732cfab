/* Figures over a whole stream: for each field, each channel and each class. */
#ifndef TU_OP_CENSUS_H
#define TU_OP_CENSUS_H

#include "core/hash.h"
#include "format/text/summary.h"

/* All the tensors that had one name and one type. */
typedef struct {
    tu_summary summary;
    int64_t records;
    int64_t channel_count; /* 0 if they have no channels in common. */
    tu_statistics *channels;
} tu_census_field;

typedef struct {
    char *name;
    int64_t number; /* The label that it first had. */
    int64_t boxes;
    int64_t samples; /* Those whose `label` it is. */
} tu_census_class;

/* A counted object. */
typedef struct {
    tu_object object;
    bool insists_on_channels; /* Else only a short last axis of two or more counts as channels. */
    int64_t records;
    int64_t boxes;
    int64_t labelled_boxes;
    int64_t labelled_samples;
    bool has_boxes;
    TU_ARRAY(tu_census_field) fields;
    TU_ARRAY(tu_census_class) classes;
    tu_dict *field_places;
    tu_dict *class_places;
    uint64_t classes_hash; /* Of the last list of names, which mostly repeats. */
} tu_census;

tu_census *tu_census_new(bool insists_on_channels);

/* Adds a field's tensor, which may be stored. */
bool tu_census_add_field(tu_census *census, const tu_field *field);

/* Counts the boxes and labels of a sample, or of a batch of them. */
bool tu_census_add_classes(tu_census *census, const tu_record *record);

/* Puts the classes in the order of their numbers. Nothing may be added afterwards. */
void tu_census_finish(tu_census *census);

#endif
