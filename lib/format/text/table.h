/* CSV and TSV with a header: every field of each record, as named columns. */
#ifndef TU_FORMAT_TEXT_TABLE_H
#define TU_FORMAT_TEXT_TABLE_H

#include "format/format.h"

/* For CSV or TSV, with a header or not, the one with a header; else NULL. Its `write` makes a whole
 * table of one record. */
const tu_format *tu_table_format(const tu_format *format);

/* Whether the record has no one tensor that a table without a header could stand for. */
bool tu_needs_header(const tu_record *record);

/* A table of many records. A counted object. */
typedef struct tu_table tu_table;

tu_table *tu_table_new(const tu_format *format);

/* The record, or a copy without its pictures. Each name gets one warning. */
const tu_record *tu_table_without_pictures(const tu_table *table, const tu_record *record);

/* The first record that has rows fixes the columns. One that does not fit them writes nothing. */
bool tu_table_write(tu_table *table, tu_output *output, const tu_record *record);

/* Writes the header if there were records, but no rows. */
bool tu_table_finish(tu_table *table, tu_output *output);

/* Fails for complex numbers, and text that is not UTF-8. */
bool tu_check_cells(const tu_tensor *tensor);

#endif
