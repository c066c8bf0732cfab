/* A table as one record, with a vector for each column, of numbers, truths or text. */
#ifndef TU_FORMAT_TEXT_NAMED_COLUMNS_H
#define TU_FORMAT_TEXT_NAMED_COLUMNS_H

#include "format/reader.h"
#include "syntax/csv.h"

/* With a member, that column alone as a bare tensor. It and the options may be NULL. */
tu_record *tu_read_named_columns(const tu_tensor *bytes, const tu_csv_options *options,
                                 const char *member);

/* A reader of that one record, of FILE or FILE:NAME. The options must outlive it. */
tu_reader *tu_named_columns_open(const char *path, const tu_csv_options *options,
                                 const tu_before_wait *before_wait);

#endif
