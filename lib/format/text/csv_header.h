/* Where the header of a table of named columns is, by the rule in tread(1). */
#ifndef TU_FORMAT_TEXT_CSV_HEADER_H
#define TU_FORMAT_TEXT_CSV_HEADER_H

#include "syntax/csv.h"

/* Sets the cursor on it, with the table's delimiter. Unless `is_expected`, it fails if that line
 * may as well be data. */
bool tu_csv_find_header(tu_bytes text, const tu_csv_options *options, bool is_expected,
                        tu_csv_cursor *header);

/* Passes over empty rows and comments in a table this wide. False at the end of the text. */
bool tu_csv_seek_row(tu_csv_cursor *cursor, int64_t width);

#endif
