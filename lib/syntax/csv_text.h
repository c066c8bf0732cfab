/* Text in a cell of CSV, which no spreadsheet may take for a formula.
 *
 * An apostrophe goes before what would start one. That is also done behind each character at which
 * a spreadsheet of another locale would cut the line, since it does not see our quotes there. */
#ifndef TU_SYNTAX_CSV_TEXT_H
#define TU_SYNTAX_CSV_TEXT_H

#include "core/text.h"
#include "core/util.h"

/* Appends the cell, in quotes if it needs them or `must_quote` is set. */
void tu_csv_add_text(tu_text *table, tu_bytes text, char delimiter, bool must_quote);

/* Takes those apostrophes out again. The result borrows from the cell or the scope. */
bool tu_csv_unguard(tu_bytes *cell, char delimiter);

#endif
