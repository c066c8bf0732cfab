/* What the columns of a box table mean. */
#ifndef TU_DATASET_TABLE_LAYOUT_H
#define TU_DATASET_TABLE_LAYOUT_H

#include "core/text.h"
#include "syntax/csv.h"

#define TU_TABLE_DELIMITERS ",;\t|"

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
    TU_COLUMN_KEY, /* Only beside a path, in a table that --header wrote. */
    TU_COLUMNS,
} tu_column;

typedef struct {
    int place[TU_COLUMNS]; /* From 0; -1 if the table lacks it. */
    int length;            /* Of a row. */
    bool has_extents;      /* X1 and Y1 are the box's width and height. */
    bool has_centres;      /* X0 and Y0 are its centre. */
    bool has_bare_corner;  /* They are named x and y, which may be that too. */
    const char *fault;     /* Why the columns cannot be read for certain; else NULL. */
    bool has_fractions;    /* Of the picture's size, as in Open Images. */
    bool has_other_columns;
    bool is_own;          /* --header wrote it, so its text has guards against formulas. */
    tu_csv_cursor header; /* At nothing if there is none. */
    tu_bytes header_text;
    tu_csv_cursor rows; /* At the first row. It borrows the text. */
} tu_table_layout;

/* Finds the header, after any titles; or rows of path, x0, y0, x1, y1, class without one. False,
 * and no error, if the text is no table of pictures with boxes or classes. */
bool tu_find_table_layout(const char *text, const tu_csv_options *options, tu_table_layout *layout);

/* Passes lines that start with #, but not a row of this length in which # starts a word. */
void tu_skip_table_comments(tu_csv_cursor *cursor, int64_t length);

/* Reads a row into a cell for each tu_column, and passes the comments below it. Gives its length
 * without empty cells at its end. */
int tu_read_table_row(const tu_table_layout *layout, tu_csv_cursor *cursor, tu_csv_cell *cells);

/* The names of a row's columns, with NULL for those that have none or that the layout uses. */
const char *const *tu_other_columns(const tu_table_layout *layout);

/* The cells of those columns in the row that starts there, as a JSON object; "" if all are empty.
 */
const char *tu_other_cells(const tu_table_layout *layout, const char *const *names,
                           const unsigned char *row);

/* Whether JSON can say all that the cell does as a number, which 007 is not; if so, and `json` is
 * not NULL, it is appended. `decimal` is the cursor's. */
bool tu_cell_as_json_number(const tu_csv_cell *cell, char decimal, tu_text *json);

/* A cell's text, with its doubled quotes undone, which the scope owns. */
char *tu_cell_string(const tu_csv_cell *cell);

#endif
