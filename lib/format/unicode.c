#include "format/unicode.h"

#include "core/text.h"
#include "format/bytes.h"

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATES_END = 0xE000, BOM = 0xFEFF };

static bool is_surrogate(uint32_t code)
{
    return code >= HIGH_SURROGATE && code < SURROGATES_END;
}

bool tu_is_utf8(tu_bytes text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (size_t at = 0; at < text.size;) {
        const unsigned lead = text.data[at++];
        if (lead < 0x80)
            continue;
        const size_t following = 1U + (lead >= 0xE0) + (lead >= 0xF0);
        if (lead < 0xC0 || lead > 0xF4 || following > text.size - at)
            return false;
        uint32_t code = lead & 0x3FU >> following;
        for (size_t i = 0; i < following; i++, at++) {
            if ((text.data[at] & 0xC0) != 0x80)
                return false;
            code = code << 6 | (text.data[at] & 0x3F);
        }
        if (code < least[following] || code > 0x10FFFF || is_surrogate(code))
            return false;
    }
    return true;
}

static bool is_utf16_in_order(tu_bytes head, bool big_endian)
{
    for (size_t at = 0; at < 8 && at + 2 <= head.size; at += 2) {
        const uint64_t unit = tu_load_number(head.data + at, 2, big_endian);
        if (unit == BOM && at == 0)
            return true;
        if (unit < '\t' || unit > '~')
            return false;
    }
    return head.size >= 4;
}

bool tu_is_utf16(tu_bytes head)
{
    return is_utf16_in_order(head, false) || is_utf16_in_order(head, true);
}

static bool from_utf16(tu_bytes file, tu_bytes *text)
{
    const bool big_endian = is_utf16_in_order(file, true);
    if (file.size % 2 != 0)
        return tu_fail("the UTF-16 text is cut short");
    tu_text *utf8 = tu_text_new();
    for (size_t at = 0; utf8 && at < file.size; at += 2) {
        uint32_t code = (uint32_t)tu_load_number(file.data + at, 2, big_endian);
        if (is_surrogate(code) && code < LOW_SURROGATE && at + 2 < file.size) {
            const uint32_t low = (uint32_t)tu_load_number(file.data + at + 2, 2, big_endian);
            if (is_surrogate(low) && low >= LOW_SURROGATE) {
                code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
                at += 2;
            }
        }
        tu_text_add_code_point(utf8, code);
    }
    const char *string = utf8 ? tu_text_string(utf8) : NULL;
    if (string)
        *text = (tu_bytes){(const unsigned char *)string, utf8->length};
    return string;
}

bool tu_decode_text(tu_bytes file, tu_bytes *text)
{
    *text = file;
    if (tu_is_utf16(file) && !from_utf16(file, text))
        return false;
    if (tu_starts_with(*text, "\xEF\xBB\xBF", 3))
        *text = (tu_bytes){text->data + 3, text->size - 3};
    return true;
}

/* UTF-16, which Windows' shell saves, is rare enough to be converted whole. */
tu_input *tu_utf8_input(tu_input *input)
{
    tu_bytes text;
    if (!tu_input_peek(input, 8, &text))
        return NULL;
    if (!tu_is_utf16(text)) {
        tu_input_advance(input, tu_starts_with(text, "\xEF\xBB\xBF", 3) ? 3 : 0);
        return input;
    }
    if (!tu_input_peek(input, SIZE_MAX, &text) || !tu_decode_text(text, &text))
        return NULL;
    return tu_input_from_bytes(tu_copy_bytes(text));
}
