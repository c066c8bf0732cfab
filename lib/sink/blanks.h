/* The carried fields of core/carried.h, which mean the same with more blanks at the end of an
 * axis, or missing. So records that differ in them can still be stacked. */
#ifndef TU_SINK_BLANKS_H
#define TU_SINK_BLANKS_H

#include "core/record.h"

enum { TU_CARRIED_FIELDS = 8 };

const char *tu_carried_name(int index);
tu_dtype tu_carried_dtype(int index);

/* One of its own type for an empty list of this shape, which has lost the axes behind its last. */
tu_tensor *tu_empty_carried(int index, const tu_shape *given);

/* The record's field of this name, if it is one of them and has a type that suits it; else NULL. */
tu_tensor *tu_carried_field(const tu_record *record, const char *name);

/* How many of its fields are none of them. */
size_t tu_count_uncarried(const tu_record *record);

/* Stacks such a field of several records, filled up with blanks. Some may be NULL, but not all. A
 * field with a row for each box gets at least `boxes` rows. */
tu_tensor *tu_stack_carried(const char *name, tu_tensor *const *tensors, int64_t count,
                            int64_t boxes);

/* Joins such a field along its first axis, where the records have so many rows. */
tu_tensor *tu_join_carried(const char *name, tu_tensor *const *tensors, const int64_t *rows,
                           int64_t count);

/* One sample's field, without the blanks that all its boxes end with. Any other stays as it is. */
tu_tensor *tu_trim_carried(const char *name, tu_tensor *tensor);

#endif
