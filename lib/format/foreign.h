/* Well-known formats that are not read, so that a refusal can name them. */
#ifndef TU_FORMAT_FOREIGN_H
#define TU_FORMAT_FOREIGN_H

#include <stdbool.h>

#include "core/util.h"

#define TU_OFFICE_MEMBER "[Content_Types].xml"
#define TU_FOREIGN_PICTURE "%s pictures are not supported; convert it to PNG"

/* Whether a file that starts so is in one of them. */
bool tu_is_foreign(tu_bytes head);

/* Fails, with its name and a cure, if it is. */
bool tu_check_not_foreign(tu_bytes head);

#endif
