/* Text files, however they were saved. */
#ifndef TU_DATASET_TEXT_FILE_H
#define TU_DATASET_TEXT_FILE_H

#include "format/input.h"

/* The text as UTF-8 whose lines end in \n, in a string that the scope owns. It may have been
 * UTF-16, or Windows' Western encoding, and have a byte order mark and any line ends. */
char *tu_plain_text(tu_bytes bytes);

/* The same for a file. An error names the path. */
char *tu_read_text(const char *path);

/* The start of a plain file, likewise, to tell its kind by; NULL if it is none, or no text. */
enum { TU_HEAD_SIZE = 64 << 10 };
char *tu_read_head(const char *path);

/* Cuts the next line off such a text, without its outer blanks; NULL at the end. */
char *tu_next_line(char **text);

/* Removes outer blanks in place, and returns the new start. */
char *tu_trim(char *text);

#endif
