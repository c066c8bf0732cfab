/* Reads the part of Python's syntax that .npy headers use. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "format/npy/header.h"
#include "io/bounds.h"

enum { MOST_NESTING = 16, MOST_EMPTY_STRINGS = 1 << 24 };

typedef struct {
    const unsigned char *at;
    const unsigned char *end;
    bool is_latin1;
    tu_npy_header *header;
} parser;

static bool fail_expecting(const char *expected)
{
    return tu_fail("the .npy header is damaged: %s was expected", expected);
}

static int peek(parser *p)
{
    while (p->at < p->end && isspace(*p->at))
        p->at++;
    return p->at < p->end ? *p->at : '\0';
}

static bool accept(parser *p, const char *word)
{
    const size_t length = strlen(word);
    if (!peek(p) || (size_t)(p->end - p->at) < length || memcmp(p->at, word, length) != 0)
        return false;
    p->at += length;
    return true;
}

static bool expect(parser *p, const char *word)
{
    return accept(p, word) || tu_fail("the .npy header is damaged: '%s' was expected", word);
}

/* After an item of a list: passes a comma, or sees the closing bracket. */
static bool end_item(parser *p, char closing)
{
    return peek(p) == closing || expect(p, ",");
}

static bool parse_escape(parser *p, uint32_t *code)
{
    if (p->at == p->end)
        return fail_expecting("an escape");
    const int letter = *p->at++;
    int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    *code = letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : (uint32_t)letter;
    if (digits > 0)
        *code = 0;
    for (; digits > 0; digits--) {
        if (p->at == p->end || !isxdigit(*p->at))
            return fail_expecting("a hexadecimal digit");
        const int digit = tolower(*p->at++);
        *code = *code << 4 | (uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return true;
}

static const char *parse_string(parser *p)
{
    accept(p, "u");
    const int quote = peek(p);
    tu_text *text = tu_text_new();
    if (!text || ((quote != '\'' && quote != '"') && !fail_expecting("a string")))
        return NULL;
    for (p->at++; p->at < p->end && *p->at != quote;) {
        uint32_t code = *p->at++;
        const bool is_escaped = code == '\\';
        if (is_escaped && !parse_escape(p, &code))
            return NULL;
        if (code == 0)
            return tu_fail_null("the .npy header has a name with a zero byte");
        if (is_escaped || p->is_latin1)
            tu_text_add_code_point(text, code);
        else
            tu_text_add(text, p->at - 1, 1);
    }
    if (p->at == p->end && !fail_expecting("a closing quote"))
        return NULL;
    p->at++;
    return tu_text_string(text);
}

static bool parse_axis(parser *p, tu_shape *shape)
{
    const bool is_negative = accept(p, "-");
    int64_t size = 0;
    if (!isdigit(peek(p)))
        return fail_expecting("a number in the shape");
    while (p->at < p->end && isdigit(*p->at)) {
        if (__builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *p->at++ - '0', &size))
            return tu_fail("the .npy header has an impossible shape");
    }
    accept(p, "L");
    return tu_shape_insert(shape, shape->rank, is_negative ? -size : size);
}

static bool parse_shape(parser *p, tu_shape *shape)
{
    shape->rank = 0;
    if (!accept(p, "("))
        return parse_axis(p, shape);
    while (!accept(p, ")")) {
        if (!parse_axis(p, shape) || !end_item(p, ')'))
            return false;
    }
    return true;
}

static bool refuse_type(const char *code, char kind)
{
    if (kind == 'O')
        return tu_fail("it holds pickled Python objects, which are never loaded");
    if (kind == 'f' || kind == 'c')
        return tu_fail("it holds long doubles ('%s'); save them as float64", code);
    if (kind == 'M' || kind == 'm')
        return tu_fail("it holds dates or times ('%s'); save them as int64", code);
    return tu_fail("it holds the type '%s', which is not supported", code);
}

/* A code such as <f4. Raw bytes are bf16 if there are two, and else only serve as padding. */
static bool parse_type(const char *code, tu_npy_field *field)
{
    static const char *const numeric = "b1|u1|u2|u4|u8|i1|i2|i4|i8|f2|V2|f4|f8|c8|c16";
    const char *rest = code + (*code && strchr("<>|=", *code));
    const char kind = *rest;
    const int index = tu_choice_index(numeric, rest);
    const bool is_bytes =
        kind == 'S' || kind == 'a' || kind == 'U' || (kind == 'V' && !*field->name);
    if ((index < 0 && !is_bytes) || !tu_parse_int(rest + 1, &field->item_size) ||
        field->item_size < 0 || field->item_size > INT32_MAX)
        return refuse_type(code, kind);
    field->dtype = index < 0 ? TU_TEXT : (tu_dtype)index;
    field->is_swapped = *code == '>';
    field->is_utf32 = kind == 'U';
    if (field->is_utf32)
        field->item_size *= 4;
    return true;
}

static bool add_field(tu_npy_header *header, tu_npy_field field)
{
    int64_t size = 0;
    if (!tu_shape_bytes(&field.shape, tu_max(field.item_size, 1), &size))
        return false;
    field.offset = header->element_size;
    header->element_size += field.item_size ? size : 0;
    if (!tu_shape_bytes(TU_SHAPE(header->element_size), 1, &size))
        return false;
    if (!*field.name)
        return true;
    header->fields_end = header->element_size;
    if (header->fields.count == TU_MAX_FIELDS)
        return tu_fail("a record has at most %d fields", TU_MAX_FIELDS);
    if (!tu_array_reserve(&header->fields, header->fields.count + 1))
        return false;
    field.name = strdup(field.name);
    header->fields.items[header->fields.count++] = field;
    return field.name || tu_out_of_memory(sizeof field);
}

/* A name, or (title, name). */
static const char *parse_name(parser *p)
{
    if (!accept(p, "("))
        return parse_string(p);
    const char *name = parse_string(p) && expect(p, ",") ? parse_string(p) : NULL;
    return name && expect(p, ")") ? name : NULL;
}

static bool parse_field_list(parser *p, const char *prefix, int depth);

/* (name, type), (name, type, shape) or (name, [fields]). */
static bool parse_field(parser *p, const char *prefix, int depth)
{
    tu_npy_field field = {.name = expect(p, "(") ? parse_name(p) : NULL};
    if (field.name && *field.name && *prefix)
        field.name = tu_sprintf("%s/%s", prefix, field.name);
    if (!field.name || !expect(p, ","))
        return false;
    if (peek(p) == '[')
        return parse_field_list(p, field.name, depth + 1) && end_item(p, ')') &&
               (accept(p, ")") || tu_fail("an array of structures inside a structure ('%s') is "
                                          "not supported",
                                          field.name));
    const char *code = parse_string(p);
    if (!code || !parse_type(code, &field) || !end_item(p, ')'))
        return false;
    if (!*field.name && !strchr(code, 'V'))
        return fail_expecting("a field's name");
    if (peek(p) != ')' && !(parse_shape(p, &field.shape) && end_item(p, ')')))
        return false;
    return expect(p, ")") && add_field(p->header, field);
}

static bool parse_field_list(parser *p, const char *prefix, int depth)
{
    if (depth > MOST_NESTING)
        return tu_fail("structures are nested more than %d deep", MOST_NESTING);
    if (!tu_check_outer_name(prefix) || !expect(p, "["))
        return false;
    while (!accept(p, "]")) {
        TU_SCOPE;
        if (!parse_field(p, prefix, depth) || !end_item(p, ']'))
            return false;
    }
    return true;
}

static bool parse_descr(parser *p)
{
    p->header->is_structured = peek(p) == '[';
    if (p->header->is_structured)
        return parse_field_list(p, "", 0);
    tu_npy_field field = {.name = "x"};
    const char *code = parse_string(p);
    return code && parse_type(code, &field) && add_field(p->header, field);
}

static bool parse_order(parser *p)
{
    p->header->is_fortran = accept(p, "True");
    return p->header->is_fortran || expect(p, "False");
}

static bool parse_dict(parser *p)
{
    bool seen[3] = {false};
    if (!expect(p, "{"))
        return false;
    while (!accept(p, "}")) {
        const char *key = parse_string(p);
        if (!key || !expect(p, ":"))
            return false;
        const int which = tu_choice_index("descr|fortran_order|shape", key);
        if (which < 0 || seen[which])
            return tu_fail("the .npy header has an unexpected key, '%s'", key);
        seen[which] = true;
        const bool ok = which == 0   ? parse_descr(p)
                        : which == 1 ? parse_order(p)
                                     : parse_shape(p, &p->header->shape);
        if (!ok || !end_item(p, '}'))
            return false;
    }
    if (peek(p))
        return fail_expecting("its end");
    return (seen[0] && seen[1] && seen[2]) ||
           fail_expecting("each of descr, fortran_order and shape");
}

/* Strings of width 0 take memory but no room in the file, so nothing else bounds their number. */
static bool check_empty_strings(const tu_npy_header *header)
{
    double count = 0;
    for (size_t i = 0; i < header->fields.count; i++) {
        const tu_npy_field *field = &header->fields.items[i];
        if (field->item_size == 0)
            count += (double)tu_shape_product(&field->shape, 0, field->shape.rank);
    }
    count *= (double)tu_shape_product(&header->shape, 0, header->shape.rank);
    return count <= MOST_EMPTY_STRINGS ||
           tu_fail("the .npy header claims %.0f strings of width 0; the limit is %d", count,
                   MOST_EMPTY_STRINGS);
}

static void destroy(void *object)
{
    tu_npy_header *header = object;
    for (size_t i = 0; i < header->fields.count; i++)
        free((char *)header->fields.items[i].name);
    free(header->fields.items);
}

tu_npy_header *tu_npy_header_parse(tu_bytes text, int version)
{
    tu_npy_header *header = tu_object_new(sizeof *header, destroy);
    parser p = {text.data, text.data + text.size, version < 3, header};
    if (!header || !parse_dict(&p) ||
        !tu_shape_bytes(&header->shape, tu_max(header->element_size, 1), &header->data_size) ||
        !check_empty_strings(header))
        return NULL;
    if (header->element_size == 0)
        header->data_size = 0;
    return header;
}
