/* Hugging Face's imagefolder, whose metadata is JSON lines or a table that stands for them. */
#ifndef TU_DATASET_LINES_IMAGEFOLDER_H
#define TU_DATASET_LINES_IMAGEFOLDER_H

#include "dataset/classes.h"
#include "syntax/csv.h"

#define TU_METADATA_LINES "metadata.jsonl"
#define TU_METADATA_TABLE "metadata.csv"

/* Roboflow's table for classification: a column for each class, of 0 and 1. */
#define TU_CLASS_TABLE "_classes.csv"

/* As tu_json_parse, but the `objects` of a line with a `file_name` become `boxes` and the fields
 * that go with them. */
tu_record *tu_parse_sample_line(const char *text);

/* Whether a file has the name of one of those tables, and a column for the pictures. */
bool tu_is_metadata_table(const char *path, const tu_csv_options *options);

/* Such a table as JSON lines, each on the line of its row. `classes` may be NULL, and else gets
 * those that the header names. */
tu_input *tu_metadata_table_as_lines(const char *path, const tu_csv_options *options,
                                     tu_classes *classes);

#endif
