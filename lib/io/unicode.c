#include "io/unicode.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "core/encoding.h"
#include "core/text.h"
#include "io/bytes.h"

#define UTF8 "UTF-8"
#define UTF8_MARK "\xEF\xBB\xBF"

enum { LONGEST_MARK = 4, DECLARATION_SIZE = 256, NAME_SIZE = 64, ESCAPE = 0x1B };

/* A counted object. */
typedef struct {
    tu_object object;
    iconv_t converter;
    char name[NAME_SIZE];
    uint64_t offset; /* Of the next byte in the file. */
    bool skips_damage;
} decoder;

static size_t utf8_span(tu_bytes text)
{
    size_t at = 0;
    for (size_t size = 1; size > 0 && at < text.size; at += size) {
        uint32_t code = 0;
        size = text.data[at] < 0x80 ? 1 : tu_next_code_point(text.data + at, text.size - at, &code);
    }
    return at;
}

bool tu_is_utf8(tu_bytes text)
{
    return utf8_span(text) == text.size;
}

bool tu_check_utf8(tu_bytes text)
{
    const size_t at = utf8_span(text);
    return at == text.size ||
           tu_fail("the text is not UTF-8 (it has the byte 0x%02X); name its encoding, as in "
                   "--encoding CP1252",
                   text.data[at]);
}

/* Windows saves its own wider encodings under these names. Strict Shift-JIS has no backslash. */
static const char *name_for_iconv(const char *name)
{
    static const char *const wider[][2] = {
        {"SHIFT_JIS", "CP932"}, {"SHIFT-JIS", "CP932"}, {"SJIS", "CP932"}, {"GB2312", "GBK"}};
    for (size_t i = 0; i < TU_COUNT(wider); i++) {
        if (strcasecmp(name, wider[i][0]) == 0)
            return wider[i][1];
    }
    return name;
}

static void destroy(void *object)
{
    iconv_close(((decoder *)object)->converter);
}

/* iconv would take an empty name for the locale's, and //IGNORE for leave to drop text. */
static decoder *new_decoder(const char *name)
{
    decoder *self = tu_object_new(sizeof *self, NULL);
    if (!self)
        return NULL;
    const bool is_name = isalnum((unsigned char)*name) && !strchr(name, '/');
    if (is_name)
        self->converter = iconv_open(UTF8, name_for_iconv(name));
    if (!is_name || (intptr_t)self->converter == -1)
        return tu_fail_null("the encoding '%s' is unknown; --encoding takes those of iconv -l",
                            name);
    self->object.destroy = destroy;
    snprintf(self->name, sizeof self->name, "%s", name);
    return self;
}

bool tu_check_encoding(const char *name)
{
    TU_SCOPE;
    return !name || new_decoder(name) || tu_fail_usage("%s", tu_last_error()->message);
}

/* It waits for no more than one whole character, and gives all that precedes a bad one. */
static bool decode_some(void *state, tu_input *from, void *to, size_t room, size_t *got)
{
    decoder *self = state;
    char *end = to;
    for (size_t wanted = 1;;) {
        tu_bytes ahead;
        if (!tu_input_peek(from, wanted, &ahead))
            return false;
        char *next = ahead.size > 0 ? (char *)ahead.data : NULL; /* NULL flushes it. */
        size_t left = ahead.size;
        const bool ok = iconv(self->converter, &next, &left, &end, &room) != (size_t)-1;
        const bool is_bad = !ok && (errno == EILSEQ || ahead.size < wanted);
        *got = (size_t)(end - (char *)to);
        const bool is_stuck = is_bad && *got == 0 && left > 0;
        const size_t used = ahead.size - left + (is_stuck && self->skips_damage);
        tu_input_advance(from, used);
        self->offset += used;
        if (*got > 0 || ahead.size == 0)
            return true;
        if (is_stuck && !self->skips_damage)
            return tu_fail("the text is not %s at byte %" PRIu64 "; it is damaged, or --encoding "
                           "must name another",
                           self->name, self->offset + 1);
        wanted = is_bad ? 1 : left + 1;
    }
}

static tu_input *decoded(tu_input *input, const char *name, size_t offset, bool skips_damage)
{
    decoder *self = input ? new_decoder(name) : NULL;
    if (!self)
        return NULL;
    self->offset = offset;
    self->skips_damage = skips_damage;
    return tu_input_through(input, decode_some, self);
}

static bool decode_all(const char *encoding, tu_bytes file, size_t mark, bool skips_damage,
                       tu_bytes *text)
{
    *text = mark > 0 ? (tu_bytes){file.data + mark, file.size - mark} : file;
    if (!encoding)
        return true;
    tu_input *input = decoded(tu_input_over(*text), encoding, mark, skips_damage);
    return input && tu_input_peek(input, SIZE_MAX, text);
}

static bool is_ascii(tu_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] >= 0x80 || text.data[i] == ESCAPE)
            return false;
    }
    return true;
}

/* A declaration that can be read as ASCII is not in UTF-16, although .NET often says so. */
static const char *declared_by_xml(tu_bytes file)
{
    while (file.size > 0 && isspace(*file.data))
        file = (tu_bytes){file.data + 1, file.size - 1};
    if (!tu_starts_with(file, "<?xml", 5) || is_ascii(file))
        return NULL;
    char declaration[DECLARATION_SIZE] = "";
    memcpy(declaration, file.data, (size_t)tu_min((int64_t)file.size, DECLARATION_SIZE - 1));
    declaration[strcspn(declaration, ">")] = '\0';
    const char *name = strstr(declaration, "encoding");
    if (!name)
        return NULL;
    name += strlen("encoding");
    name += strspn(name, " \t\r\n=\"'");
    const int length = (int)strcspn(name, "\"'? ");
    return length == 0 || strncasecmp(name, "UTF", 3) == 0 ? NULL
                                                           : tu_sprintf("%.*s", length, name);
}

bool tu_names_other_encoding(void)
{
    const char *name = tu_current_encoding();
    return name && strcasecmp(name, UTF8) != 0;
}

/* NULL for UTF-8. `mark` is the size of the byte order mark. */
static const char *encoding_of(tu_bytes file, size_t *mark)
{
    static const struct {
        char bytes[LONGEST_MARK + 1];
        size_t size;
        const char *encoding;
    } marks[] = {{UTF8_MARK, 3, NULL},
                 {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};
    for (size_t i = 0; i < TU_COUNT(marks); i++) {
        *mark = marks[i].size;
        if (tu_starts_with(file, marks[i].bytes, marks[i].size))
            return marks[i].encoding;
    }
    *mark = 0;
    if (tu_current_encoding())
        return tu_names_other_encoding() ? tu_current_encoding() : NULL;
    if (tu_starts_with(file, "<\0?\0", 4))
        return "UTF-16LE";
    return tu_starts_with(file, "\0<\0?", 4) ? "UTF-16BE" : declared_by_xml(file);
}

tu_input *tu_utf8_input(tu_input *input)
{
    tu_bytes head;
    size_t mark = 0;
    if (!input || !tu_input_peek(input, LONGEST_MARK, &head))
        return NULL;
    const char *encoding = encoding_of(head, &mark);
    tu_input_advance(input, mark);
    return encoding ? decoded(input, encoding, mark, false) : input;
}

bool tu_decode_from(const char *encoding, tu_bytes bytes, tu_bytes *text)
{
    return decode_all(encoding, bytes, 0, false, text);
}

bool tu_decode_text(tu_bytes file, tu_bytes *text)
{
    size_t mark = 0;
    const char *encoding = encoding_of(file, &mark);
    return decode_all(encoding, file, mark, false, text);
}

tu_bytes tu_decode_head(tu_bytes head)
{
    size_t mark = 0;
    const char *encoding = encoding_of(head, &mark);
    tu_bytes text;
    return decode_all(encoding, head, mark, true, &text) ? text : head;
}

const char *tu_after_mark(const char *text)
{
    return strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? text + strlen(UTF8_MARK) : text;
}

bool tu_mark_as_utf8(tu_bytes *text)
{
    if (is_ascii(*text))
        return true;
    const size_t size = strlen(UTF8_MARK);
    unsigned char *marked = tu_alloc(size + text->size, 1);
    if (!marked)
        return false;
    memcpy(mempcpy(marked, UTF8_MARK, size), text->data, text->size);
    *text = (tu_bytes){marked, size + text->size};
    return true;
}
