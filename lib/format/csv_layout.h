/* Where a table's numbers start, and whether the lines that are skipped could be some of them. */
#ifndef TU_FORMAT_CSV_LAYOUT_H
#define TU_FORMAT_CSV_LAYOUT_H

#include "format/csv.h"

/* The arguments of %.*s for the start of a cell. */
#define TU_CSV_SHOWN(text) (int)tu_min((int64_t)(text).size, 40), (const char *)(text).data

typedef struct {
    tu_csv_cursor rows; /* After the last title or header. */
    int64_t first_line; /* The first that is all numbers. */
    int64_t columns;
    int64_t header_cells; /* In the last row above the numbers. */
    bool has_doubted_comment;
} tu_csv_layout;

/* Whether it is a byte that no text file has. */
static inline bool tu_csv_is_binary(unsigned char byte)
{
    return byte < ' ' && (byte < '\t' || byte > '\r');
}

/* Fails, or warns, if rows above the numbers look like data. */
bool tu_csv_find_layout(tu_csv_cursor text, tu_csv_layout *layout);

/* Fails, or warns once, if this one empty row is a comment that has the shape of data. */
bool tu_csv_check_comment(tu_csv_layout *layout, tu_csv_cursor row);

#endif
