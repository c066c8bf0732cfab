/* Where a table's numbers start, by the rule in tensorutils-formats(7). */
#ifndef TU_FORMAT_TEXT_CSV_LAYOUT_H
#define TU_FORMAT_TEXT_CSV_LAYOUT_H

#include "syntax/csv.h"

typedef struct {
    tu_csv_cursor rows; /* After the last title or header. */
    int64_t first_line; /* The first that is all numbers. */
    int64_t columns;
    int64_t heading_cells; /* In the last title or header; 0 if there is none. */
    bool has_given_delimiter;
    bool is_numbered; /* The first row is 0,1,2 and so on, as pandas heads unnamed columns. */
} tu_csv_layout;

/* Fails if a line that would be skipped may be data, or the first row may be a header. */
bool tu_csv_find_layout(tu_bytes text, const tu_csv_options *options, tu_csv_layout *layout);

/* Fails because that line may be a header or a row. */
bool tu_csv_refuse_first_row(int64_t line);

/* Passes the line if it is a comment, and not a row that starts with a spreadsheet's error value.
 * More lines pass for comments where rows are not expected yet. */
bool tu_csv_skip_comment(tu_csv_cursor *cursor, int64_t columns, bool expects_rows);

#endif
