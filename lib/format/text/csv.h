/* Tables of numbers, for those who read them with options or write over them. */
#ifndef TU_FORMAT_TEXT_CSV_H
#define TU_FORMAT_TEXT_CSV_H

#include "core/record.h"
#include "syntax/csv.h"

/* As tu_decode_record, but with options any text is a table of numbers. */
tu_record *tu_decode_record_with(const tu_tensor *bytes, const tu_csv_options *options);

/* Whether it is a table of numbers with a title, a header or a comment above them. */
bool tu_csv_has_heading(const tu_tensor *bytes);

#endif
