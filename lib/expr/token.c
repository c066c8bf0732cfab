#include "expr/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/array.h"
#include "core/text.h"

enum { LONGEST_QUOTATION = 40 };

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

void *tu_blame_span(const char *text, tu_span span)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *at = text; at < span.begin; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + !continues_character(*at);
    }
    int length = (int)tu_min(tu_min(span.end - span.begin, LONGEST_QUOTATION),
                             (int64_t)strcspn(span.begin, "\n"));
    while (length > 0 && continues_character(span.begin[length]))
        length--;
    const char *cut = span.begin + length < span.end ? "..." : "";
    const char *quotation = length > 0 ? tu_sprintf("'%.*s%s'", length, span.begin, cut) : NULL;
    if (!quotation)
        quotation = *span.begin ? "the end of the line" : "the end";
    if (strchr(text, '\n'))
        return tu_fail_in_null("line %zu, column %zu, at %s", line, column, quotation);
    return tu_fail_in_null("column %zu, at %s", column, quotation);
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static const char *end_of_word(const char *at)
{
    while (is_word_character(*at))
        at++;
    return at;
}

static bool read_number(tu_token *token)
{
    const char *begin = token->span.begin;
    char *real_end = NULL;
    char *integer_end = NULL;
    const double parts[] = {0, strtod(begin, &real_end)};
    errno = 0;
    const int64_t integer =
        strtoll(begin, &integer_end, tolower((unsigned char)begin[1]) == 'x' ? 16 : 10);
    const bool is_imaginary = tolower((unsigned char)*real_end) == 'j';
    token->kind = TU_TOKEN_LITERAL;
    token->span.end = end_of_word(real_end);
    if (token->span.end != real_end + is_imaginary)
        return tu_fail_usage("this is not a number");
    if (is_imaginary)
        token->tensor = tu_tensor_from(TU_C128, TU_SCALAR, parts);
    else if (integer_end != real_end)
        token->tensor = tu_tensor_from(TU_F64, TU_SCALAR, &parts[1]);
    else if (errno == ERANGE)
        return tu_fail_usage("this overflows i64; add a decimal point to make it a float");
    else
        token->tensor = tu_tensor_from(TU_I64, TU_SCALAR, &integer);
    return token->tensor;
}

/* The character that a backslash and this one stand for, or 0 if they stand for themselves. */
static char unescaped(char letter, char quote)
{
    static const char letters[] = "'\"abfnrtv";
    static const char meanings[] = "'\"\a\b\f\n\r\t\v";
    if (letter == quote || letter == '\\')
        return letter;
    const char *found = quote == '`' ? NULL : strchr(letters, letter);
    return meanings[found ? (size_t)(found - letters) : strlen(letters)];
}

static bool read_quoted(tu_token *token)
{
    const char quote = *token->span.begin;
    tu_text *text = tu_text_new();
    const char *at = token->span.begin + 1;
    for (; text && *at && *at != quote && *at != '\n'; at++) {
        const bool escapes = *at == '\\' && at[1];
        if (escapes && quote != '`' && strchr("01234567xuUN", at[1])) {
            token->span = (tu_span){at, at + 2};
            return tu_fail_usage("write the character itself, or \\\\ for a backslash");
        }
        const char meant = unescaped(at[1], quote);
        tu_text_add(text, escapes && meant ? &meant : at, 1);
        at += escapes && meant;
    }
    token->span.end = at + (*at == quote);
    if (text && *at != quote)
        return tu_fail_usage("the closing %c is missing", quote);
    token->kind = quote == '`' ? TU_TOKEN_NAME : TU_TOKEN_LITERAL;
    token->text = text ? tu_text_string(text) : NULL;
    if (token->text && !*token->text && quote == '`')
        return tu_fail_usage("a name cannot be empty");
    token->tensor = tu_tensor_string(token->text);
    return token->tensor;
}

static size_t mark_length(const char *at)
{
    static const char *const long_marks[] = {
        "...", "**=", "//=", "**", "//", "<=", ">=", "==", "!=",
        "+=",  "-=",  "*=",  "/=", "%=", "@=", "&=", "|=", "^="};
    for (size_t i = 0; i < TU_COUNT(long_marks); i++) {
        if (strncmp(at, long_marks[i], strlen(long_marks[i])) == 0)
            return strlen(long_marks[i]);
    }
    return strchr("+-*/%@&|^~<>=()[],:;.\n", *at) ? 1 : 0;
}

static bool read_token(const char *at, tu_token *token)
{
    *token = (tu_token){TU_TOKEN_END, {at, at}, ""};
    if (!*at)
        return true;
    if (isdigit((unsigned char)at[*at == '.']))
        return read_number(token);
    if (strchr("\"'`", *at))
        return read_quoted(token);
    token->kind = is_word_character(*at) ? TU_TOKEN_WORD : TU_TOKEN_MARK;
    token->span.end = token->kind == TU_TOKEN_WORD ? end_of_word(at) : at + mark_length(at);
    if (token->span.end == at) {
        token->span.end++;
        return tu_fail_usage("this character has no meaning here");
    }
    token->text = tu_sprintf("%.*s", (int)(token->span.end - at), at);
    return token->text;
}

/* As in Python, a line goes on inside brackets and after a backslash. */
static const char *skip_blanks(const char *at, bool in_brackets)
{
    for (;;) {
        at += strspn(at, in_brackets ? " \t\r\n" : " \t\r");
        if (*at == '#')
            at += strcspn(at, "\n");
        else if (at[0] == '\\' && at[1] == '\n')
            at += 2;
        else if (strncmp(at, "\\\r\n", 3) == 0)
            at += 3;
        else
            return at;
    }
}

const tu_token *tu_tokenise(const char *text)
{
    TU_ARRAY(tu_token) *tokens = tu_alloc(1, sizeof *tokens);
    if (!tokens || !tu_array_scoped(tokens))
        return NULL;
    int64_t brackets = 0;
    tu_token token = {.span = {text, text}};
    do {
        if (!read_token(skip_blanks(token.span.end, brackets > 0), &token))
            return tu_blame_span(text, token.span);
        if (!tu_array_push(tokens, token))
            return NULL;
        if (token.kind == TU_TOKEN_MARK)
            brackets += (strchr("([", *token.text) != NULL) - (strchr(")]", *token.text) != NULL);
    } while (token.kind != TU_TOKEN_END);
    return tokens->items;
}
