/* The text of the label files that one run writes, and what the YAML file must say to fit it. */
#ifndef TU_DATASET_YOLO_LINES_H
#define TU_DATASET_YOLO_LINES_H

#include "dataset/yolo/yaml.h"

typedef struct tu_yolo_lines tu_yolo_lines;

/* The scope owns it. The arguments must outlive it. */
tu_yolo_lines *tu_yolo_lines_new(const tu_writer *writer, const tu_yolo_description *old);

/* An item's label file. `numbers` has the number to write for each of the writer's classes. */
const tu_text *tu_yolo_lines_of(tu_yolo_lines *self, const tu_item *item, const int64_t *numbers);

/* The fields that the latest item's lines hold besides boxes and labels, as "a|b|c". */
const char *tu_yolo_lines_fields(const tu_yolo_lines *self);

/* After the last item, and once the classes of `now` are final, makes the rest of it fit the lines.
 * `replaces_all` says that no label file of an earlier run stays; if some do, and they are of
 * another form, it fails. */
bool tu_yolo_lines_settle(tu_yolo_lines *self, bool replaces_all, tu_yolo_description *now);

/* Once settled: whether the run's label files must be revised even if no class has a new number,
 * since their form was not known at first. */
bool tu_yolo_lines_are_stale(const tu_yolo_lines *self);

/* One of those files in its final form, with changes[N] for class N. The text is cut up. */
const tu_text *tu_yolo_lines_revise(const tu_yolo_lines *self, char *text, const int64_t *changes,
                                    size_t count);

#endif
