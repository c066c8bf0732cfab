#include "syntax/json_string.h"

#include <inttypes.h>

/* JSON allows DEL and the C1 controls as they are, but a terminal would obey them. */
void tu_json_add_string(tu_text *json, tu_bytes string)
{
    tu_text_add(json, "\"", 1);
    for (size_t at = 0; at < string.size;) {
        uint32_t code = 0;
        const size_t size = tu_next_code_point(string.data + at, string.size - at, &code);
        if (size > 0 && tu_is_control(code))
            tu_text_printf(json, "\\u%04" PRIx32, code);
        else if (size > 0 && (code == '"' || code == '\\'))
            tu_text_printf(json, "\\%c", (char)code);
        else
            tu_text_add(json, string.data + at, size ? size : 1);
        at += size ? size : 1;
    }
    tu_text_add(json, "\"", 1);
}
