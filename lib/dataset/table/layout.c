#include <ctype.h>
#include <string.h>

#include "dataset/names.h"
#include "dataset/table/layout.h"
#include "io/paths.h"
#include "io/unicode.h"
#include "syntax/csv_text.h"
#include "syntax/json_string.h"

enum { MOST_TITLE_ROWS = 30, MOST_COLUMNS = 256, LONGEST_NAME = 31, PLAIN_LENGTH = 6 };
enum { BOX_WIDTH = TU_COLUMNS, BOX_HEIGHT, CENTRE_X, CENTRE_Y, THIRD_CORNER, MEANINGS };

/* In lower case and with letters and digits alone. Of two for one meaning, the earlier wins. */
static const char *const spellings[MEANINGS] = {
    [TU_COLUMN_FILE] =
        "filename|file|filepath|path|imagepath|imgpath|imagename|imagefile|image|img|imageid|frame",
    [TU_COLUMN_CLASS] =
        "classname|labelname|categoryname|class|label|category|name|classid|labelid|categoryid",
    [TU_COLUMN_X0] = "xmin|x0|x1|left|bboxx|x",
    [TU_COLUMN_Y0] = "ymin|y0|y1|top|bboxy|y",
    [TU_COLUMN_X1] = "xmax|x2|x1|right",
    [TU_COLUMN_Y1] = "ymax|y2|y1|bottom",
    [TU_COLUMN_HEIGHT] = "imageheight|imgheight|height|h",
    [TU_COLUMN_WIDTH] = "imagewidth|imgwidth|width|w",
    [TU_COLUMN_SCORE] = "score|confidence|conf",
    [TU_COLUMN_PART] = "split|subset|set",
    [TU_COLUMN_KEY] = "frame",
    [BOX_WIDTH] = "bboxwidth|bboxw|boxwidth|boxw|w|width",
    [BOX_HEIGHT] = "bboxheight|bboxh|boxheight|boxh|h|height",
    [CENTRE_X] = "xcenter|xcentre|centerx|centrex|cx|xc",
    [CENTRE_Y] = "ycenter|ycentre|centery|centrey|cy|yc",
    [THIRD_CORNER] = "x3",
};

typedef struct {
    int count;
    tu_csv_cell cells[MOST_COLUMNS];
    char names[MOST_COLUMNS][LONGEST_NAME + 1];
    bool is_used[MOST_COLUMNS];
} header;

static void read_header(tu_csv_cursor *cursor, header *row)
{
    row->count = 0;
    do {
        const int i = (int)tu_min(row->count, MOST_COLUMNS - 1);
        const tu_csv_cell *cell = &row->cells[i];
        tu_csv_next_cell(cursor, &row->cells[i]);
        size_t length = 0;
        for (size_t at = 0; at < cell->text.size && length < LONGEST_NAME; at++) {
            if (isalnum(cell->text.data[at]))
                row->names[i][length++] = (char)tolower(cell->text.data[at]);
        }
        row->names[i][length] = '\0';
        row->is_used[i] = false;
        row->count = i + 1;
    } while (!cursor->ends_row);
}

static int find_column(const header *row, int meaning)
{
    int best = -1;
    for (int i = 0; i < row->count; i++) {
        const int rank = tu_choice_index(spellings[meaning], row->names[i]);
        if (rank >= 0 && !row->is_used[i] &&
            (best < 0 || rank < tu_choice_index(spellings[meaning], row->names[best])))
            best = i;
    }
    return best;
}

static int take_column(header *row, int meaning)
{
    const int place = find_column(row, meaning);
    if (place >= 0)
        row->is_used[place] = true;
    return place;
}

static const char *find_fault(const header *row, const tu_table_layout *layout)
{
    const int width = layout->place[TU_COLUMN_X1];
    if (find_column(row, THIRD_CORNER) >= 0)
        return "it has the four corners of each box; a table holds upright boxes only, so save "
               "them as YOLO or COCO";
    if (layout->has_extents && width < layout->place[TU_COLUMN_X0] &&
        tu_choice_index(spellings[TU_COLUMN_WIDTH], row->names[width]) >= 0)
        return "width and height come before the box, and may be the picture's; name the box's "
               "size box_width and box_height";
    return NULL;
}

/* The columns that --header makes of a sample's fields get their usual names. */
static bool respell_own(header *row)
{
    static const char own[] = "boxes0|size0|boxes1|boxes2|boxes3|size1|scores|classes|labels|key";
    static const char *const usual[] = {"xmin",    "imageheight", "ymin",  "xmax",
                                        "ymax",    "imagewidth",  "score", "classname",
                                        "labelid", "frame"};
    bool is_own = false;
    for (int i = 0; i < row->count; i++)
        is_own |= tu_choice_index("boxes0|size0", row->names[i]) >= 0;
    for (int i = 0; is_own && i < row->count; i++) {
        const int index = tu_choice_index(own, row->names[i]);
        if (index >= 0)
            memcpy(row->names[i], usual[index], strlen(usual[index]) + 1);
    }
    return is_own;
}

static bool fits_header(header *row, tu_table_layout *layout)
{
    layout->is_own = respell_own(row);
    int *place = layout->place;
    for (int column = 0; column <= TU_COLUMN_Y1; column++)
        place[column] = take_column(row, column);
    layout->has_centres = place[TU_COLUMN_X0] < 0 && find_column(row, CENTRE_X) >= 0 &&
                          find_column(row, BOX_WIDTH) >= 0;
    if (layout->has_centres) {
        place[TU_COLUMN_X0] = take_column(row, CENTRE_X);
        place[TU_COLUMN_Y0] = take_column(row, CENTRE_Y);
    }
    layout->has_extents = place[TU_COLUMN_X0] >= 0 && place[TU_COLUMN_X1] < 0;
    if (layout->has_extents) {
        layout->has_bare_corner = strcmp(row->names[place[TU_COLUMN_X0]], "x") == 0;
        place[TU_COLUMN_X1] = take_column(row, BOX_WIDTH);
        place[TU_COLUMN_Y1] = take_column(row, BOX_HEIGHT);
    }
    int edges = 0;
    for (int column = TU_COLUMN_X0; column < TU_COLUMN_KEY; column++) {
        if (column > TU_COLUMN_Y1)
            place[column] = column == TU_COLUMN_SCORE && edges == 0 ? -1 : take_column(row, column);
        else
            edges += place[column] >= 0;
    }
    place[TU_COLUMN_KEY] = layout->is_own ? take_column(row, TU_COLUMN_KEY) : -1;
    if (place[TU_COLUMN_FILE] < 0 || (edges != 4 && (edges > 0 || place[TU_COLUMN_CLASS] < 0)))
        return false;
    layout->has_fractions = edges == 4 && place[TU_COLUMN_CLASS] >= 0 &&
                            strcmp(row->names[place[TU_COLUMN_FILE]], "imageid") == 0 &&
                            strcmp(row->names[place[TU_COLUMN_CLASS]], "labelname") == 0 &&
                            memcmp(row->cells[place[TU_COLUMN_X0]].text.data, "X", 1) == 0;
    for (int i = 0; i < row->count; i++)
        layout->has_other_columns |= !row->is_used[i] && row->cells[i].text.size > 0;
    layout->fault = edges == 4 ? find_fault(row, layout) : NULL;
    return true;
}

static bool names_picture(const header *row)
{
    const char *name = tu_cell_string(&row->cells[0]);
    return name && tu_has_extension(name, TU_PICTURE_EXTENSIONS);
}

static bool has_box(const header *row)
{
    bool fits = row->count >= PLAIN_LENGTH;
    for (int i = 1; fits && i < 5; i++)
        fits = row->cells[i].kind != TU_CELL_TEXT;
    return fits;
}

/* However bad such a row is, it is no title. */
static bool is_sample(const header *row)
{
    return names_picture(row) || (has_box(row) && row->cells[0].kind == TU_CELL_TEXT &&
                                  row->cells[1].kind == TU_CELL_NUMBER);
}

static bool fits_plain_row(const header *row, tu_table_layout *layout)
{
    *layout = (tu_table_layout){.place = {0, 5, 1, 2, 3, 4, -1, -1, -1, -1, -1}};
    return row->count == PLAIN_LENGTH && has_box(row) && names_picture(row);
}

void tu_skip_table_comments(tu_csv_cursor *cursor, int64_t length)
{
    for (; tu_csv_is_at_hash(cursor); tu_csv_skip_line(cursor)) {
        tu_csv_cursor row = *cursor;
        tu_csv_cell cell;
        tu_csv_next_cell(&row, &cell);
        const bool starts_word = cell.text.size > 1 && !isblank(cell.text.data[1]);
        int64_t cells = 1;
        for (; starts_word && !row.ends_row; cells++)
            tu_csv_next_cell(&row, &cell);
        if (starts_word && cells == length)
            return;
    }
}

bool tu_find_table_layout(const char *text, const tu_csv_options *options, tu_table_layout *layout)
{
    TU_SCOPE;
    const tu_csv_cursor start = tu_csv_start(tu_string_bytes(text), options);
    const char given[] = {start.delimiter, '\0'};
    header *row = tu_alloc(1, sizeof *row);
    for (const char *delimiter = *given ? given : TU_TABLE_DELIMITERS; row && *delimiter;
         delimiter++) {
        tu_csv_cursor cursor = start;
        cursor.delimiter = *delimiter;
        tu_csv_cursor first_sample = {0};
        for (int i = 0; i < MOST_TITLE_ROWS && cursor.at < cursor.end; i++) {
            tu_skip_table_comments(&cursor, PLAIN_LENGTH);
            const tu_csv_cursor before = cursor;
            read_header(&cursor, row);
            if (!first_sample.at && is_sample(row))
                first_sample = before;
            *layout = (tu_table_layout){0};
            const bool is_header = fits_header(row, layout);
            if (!is_header && !fits_plain_row(row, layout))
                continue;
            layout->header = is_header ? before : (tu_csv_cursor){0};
            layout->header_text =
                (tu_bytes){before.at, is_header ? (size_t)(cursor.at - before.at) : 0};
            layout->rows = is_header ? cursor : first_sample;
            layout->length = row->count;
            tu_skip_table_comments(&layout->rows, layout->length);
            return true;
        }
    }
    return false;
}

int tu_read_table_row(const tu_table_layout *layout, tu_csv_cursor *cursor, tu_csv_cell *cells)
{
    /* A row that ends early must not pass for a picture without boxes. */
    for (int column = 0; column < TU_COLUMNS; column++)
        cells[column] =
            (tu_csv_cell){.kind = column == TU_COLUMN_FILE ? TU_CELL_EMPTY : TU_CELL_TEXT};
    int length = 0;
    for (int i = 0; i == 0 || !cursor->ends_row; i += i < INT32_MAX) {
        tu_csv_cell cell;
        tu_csv_next_cell(cursor, &cell);
        length = cell.kind == TU_CELL_EMPTY ? length : i + 1;
        if (layout->is_own && !tu_csv_unguard(&cell.text, cursor->delimiter))
            cell = (tu_csv_cell){.kind = TU_CELL_EMPTY};
        for (int column = 0; column < TU_COLUMNS; column++) {
            if (layout->place[column] == i)
                cells[column] = cell;
        }
    }
    tu_skip_table_comments(cursor, layout->length);
    return length;
}

const char *const *tu_other_columns(const tu_table_layout *layout)
{
    const char **names = tu_alloc((size_t)layout->length, sizeof *names);
    tu_csv_cursor cursor = layout->header;
    for (int i = 0; names && cursor.at && i < layout->length; i++) {
        tu_csv_cell cell;
        tu_csv_next_cell(&cursor, &cell);
        names[i] = cell.text.size ? tu_cell_string(&cell) : NULL;
        if (cell.text.size && !names[i])
            return NULL;
        if (layout->is_own && names[i] && tu_choice_index("key|label|labels", names[i]) >= 0)
            names[i] = NULL;
    }
    for (int column = 0; names && column < TU_COLUMNS; column++) {
        if (layout->place[column] >= 0)
            names[layout->place[column]] = NULL;
    }
    return names;
}

const char *tu_other_cells(const tu_table_layout *layout, const char *const *names,
                           const unsigned char *row)
{
    tu_text *json = tu_text_new();
    tu_csv_cursor cursor = layout->rows;
    cursor.at = row;
    for (int i = 0; json && i < layout->length && (i == 0 || !cursor.ends_row); i++) {
        tu_csv_cell cell;
        tu_csv_next_cell(&cursor, &cell);
        if (!names[i] || cell.text.size == 0)
            continue;
        const char *text = tu_cell_string(&cell);
        if (!text)
            return NULL;
        tu_text_add(json, json->length ? "," : "{", 1);
        tu_json_add_string(json, tu_string_bytes(names[i]));
        tu_text_add(json, ":", 1);
        if (!tu_cell_as_json_number(&cell, cursor.decimal, json))
            tu_json_add_string(json, tu_string_bytes(text));
    }
    if (json && json->length)
        tu_text_add(json, "}", 1);
    return json ? tu_text_string(json) : NULL;
}

bool tu_cell_as_json_number(const tu_csv_cell *cell, char decimal, tu_text *json)
{
    char plain[TU_LONGEST_DECIMAL];
    const tu_bytes text =
        decimal ? (tu_bytes){(unsigned char *)plain, tu_csv_respell(cell->text, decimal, plain)}
                : cell->text;
    tu_decimal number;
    if (text.size == 0 || tu_decimal_scan_strictly(text, &number) != text.size)
        return false;
    if (json)
        tu_text_add(json, text.data, text.size);
    return true;
}

char *tu_cell_string(const tu_csv_cell *cell)
{
    char *text = tu_copy_string((const char *)cell->text.data, cell->text.size);
    char *end = text;
    for (const char *at = text; at && *at; at += at[0] == '"' && at[1] == '"' ? 2 : 1)
        *end++ = *at;
    if (end)
        *end = '\0';
    return text;
}
