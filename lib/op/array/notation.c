#include "op/array/notation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "op/array/rules.h"

#define WORD "abcdefghijklmnopqrstuvwxyz_0123456789"

typedef struct {
    const char *at;
    const tu_symbols *symbols;
} reader;

static bool accept(reader *r, char mark)
{
    r->at += strspn(r->at, " ");
    const bool found = *r->at == mark;
    r->at += found;
    return found;
}

static tu_term *read_sum(reader *r);

static tu_term *read_call(reader *r, const char *name, size_t length)
{
    tu_term *operands[TU_MOST_OPERANDS] = {0};
    for (int i = 0; i < TU_MOST_OPERANDS && (i == 0 || accept(r, ',')); i++)
        operands[i] = read_sum(r);
    accept(r, ')');
    for (tu_elementwise op = 0; op < TU_EW_COUNT; op++) {
        if (strncmp(tu_rules[op].name, name, length) == 0 && !tu_rules[op].name[length])
            return tu_term_apply(op, operands);
    }
    tu_error_set(TU_ERROR_FATAL, "internal error: a formula calls '%.*s'", (int)length, name);
    return NULL;
}

static tu_term *read_factor(reader *r)
{
    if (accept(r, '-'))
        return TU_APPLY(TU_EW_NEGATIVE, read_factor(r));
    if (accept(r, '(')) {
        tu_term *inner = read_sum(r);
        accept(r, ')');
        return inner;
    }
    const char *word = r->at;
    const size_t length = strspn(word, WORD);
    r->at += length;
    if (accept(r, '('))
        return read_call(r, word, length);
    static const char letters[] = "abcyg";
    const tu_symbols *s = r->symbols;
    const char *letter = memchr(letters, *word, sizeof letters - 1);
    if (letter)
        return (tu_term *[]){s->a, s->b, s->c, s->y, s->g}[letter - letters];
    return tu_term_real(*word == 'p' ? M_PI : (double)strtol(word, NULL, 10));
}

static tu_term *read_product(reader *r)
{
    tu_term *product = read_factor(r);
    for (bool times = false; (times = accept(r, '*')) || accept(r, '/');)
        product = TU_APPLY(times ? TU_EW_MULTIPLY : TU_EW_DIVIDE, product, read_factor(r));
    return product;
}

static tu_term *read_sum(reader *r)
{
    tu_term *sum = read_product(r);
    for (bool plus = false; (plus = accept(r, '+')) || accept(r, '-');)
        sum = TU_APPLY(plus ? TU_EW_ADD : TU_EW_SUBTRACT, sum, read_product(r));
    return sum;
}

tu_term *tu_notation(const char *formula, const tu_symbols *symbols)
{
    return read_sum(&(reader){formula, symbols});
}

bool tu_notation_has(const char *formula, char symbol)
{
    for (const char *at = formula; at && *at; at += strcspn(at, WORD)) {
        const size_t length = strspn(at, WORD);
        if (length == 1 && *at == symbol)
            return true;
        at += length;
    }
    return false;
}
