/* Text files, however they were saved. */
#ifndef TU_IO_TEXT_FILE_H
#define TU_IO_TEXT_FILE_H

#include "io/input.h"

/* Text with all its lines ending in \n, in a string that the scope owns. */
char *tu_plain_lines(tu_bytes bytes);

/* A file's bytes as UTF-8 in such a string. */
char *tu_whole_text(tu_bytes bytes);

/* The same for a path, which an error names. */
char *tu_read_text(const char *path);

/* The same for a file's start, to tell its kind by. It may be cut anywhere, and need not be UTF-8.
 */
char *tu_plain_text(tu_bytes bytes);

/* That of a plain file; NULL if it is none, or no text. */
enum { TU_HEAD_SIZE = 64 << 10 };
char *tu_read_head(const char *path);

/* Cuts the next line off such a text, without its outer blanks; NULL at the end. */
char *tu_next_line(char **text);

/* Removes outer blanks in place, and returns the new start. */
char *tu_trim(char *text);

#endif
