/* What the columns of a box table mean. */
#ifndef TU_DATASET_TABLE_H
#define TU_DATASET_TABLE_H

#include "core/text.h"
#include "format/csv.h"

typedef enum {
    TU_COLUMN_FILE,
    TU_COLUMN_CLASS,
    TU_COLUMN_X0,
    TU_COLUMN_Y0,
    TU_COLUMN_X1,
    TU_COLUMN_Y1,
    TU_COLUMN_HEIGHT, /* These two are the picture's. */
    TU_COLUMN_WIDTH,
    TU_COLUMN_SCORE,
    TU_COLUMN_PART,
    TU_COLUMNS,
} tu_column;

typedef struct {
    int place[TU_COLUMNS]; /* From 0; -1 if the table lacks it. */
    int length;            /* Of a row. */
    bool has_extents;      /* X1 and Y1 are the box's width and height. */
    bool has_doubt;        /* Those columns may well be the picture's instead. */
    bool has_fractions;    /* Of the picture's size, as in Open Images. */
    char unused[256];      /* The names of the other columns. */
    tu_csv_cursor header;  /* At nothing if there is none. */
    tu_csv_cursor rows;    /* At the first row. It borrows the text. */
} tu_table_layout;

/* Finds the header, after any titles; or rows of path, x0, y0, x1, y1, class without one. False,
 * and no error, if the text is no table of pictures with boxes or classes. */
bool tu_find_table_layout(const char *text, tu_table_layout *layout);

/* Reads a row into a cell for each tu_column. Gives its length without empty cells at its end. */
int tu_read_table_row(const tu_table_layout *layout, tu_csv_cursor *cursor, tu_csv_cell *cells);

/* The names of a row's columns, with NULL for those that have none or that the layout uses. */
const char *const *tu_other_columns(const tu_table_layout *layout);

/* The cells of those columns in the row that starts there, as a JSON object; "" if all are empty.
 */
const char *tu_other_cells(const tu_table_layout *layout, const char *const *names,
                           const unsigned char *row);

/* Whether JSON would spell a number so. Others, such as 007, lose something as numbers. */
bool tu_is_json_number(const tu_csv_cell *cell);

/* A cell's text, with its doubled quotes undone, which the scope owns. */
char *tu_cell_string(const tu_csv_cell *cell);

#endif
