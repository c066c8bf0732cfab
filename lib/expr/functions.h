/* The one table of the language's functions and operators. */
#ifndef TU_EXPR_FUNCTIONS_H
#define TU_EXPR_FUNCTIONS_H

#include "core/text.h"
#include "expr/arguments.h"

typedef tu_value *tu_builtin(const tu_arguments *call);

/* The result of a function with a trait before TU_CREATES is weak if its values are, whatever its
 * axes, lengths and positions. They are its first argument, unless the trait says otherwise. */
typedef enum {
    TU_PLAIN,
    TU_ALONG,       /* It can work on slabs if its axis is not the first. */
    TU_MULTIPLIES,  /* Both are values. It can work on slabs if the second is one matrix. */
    TU_PLACES,      /* Its values are its second argument. */
    TU_CREATES,     /* It makes a tensor of a type of its own. */
    TU_DRAWS,       /* It needs the generator. */
    TU_ELEMENTWISE, /* It can work on slabs. */
    TU_CHECKS,      /* A statement of it alone replaces nothing, and can work on slabs. */
    TU_LOOKS_UP,    /* It is elementwise in its first argument, and the others are tables. */
} tu_trait;

typedef struct tu_function {
    const char *signature; /* With keywords and defaults, as calls are bound to it. */
    const char *help;

    /* What the tests differentiate: a call on a and b, which are 3 by 4 and lie between -1 and 1.
     * NULL marks a function without a gradient, or whose gradient is zero. */
    const char *sample;
    tu_builtin *call;
    tu_trait trait;
    int variant;         /* For a builtin that serves several functions. */
    bool is_as_in_numpy; /* Its help tells NumPy's users nothing new, so tmath(1) omits it. */
    bool takes_stored;   /* Its first argument may be a stored tensor (core/stored.h). */
} tu_function;

/* It ends with an entry that has no signature. */
extern const tu_function tu_functions[];

/* NULL, and no error, if there is none. */
const tu_function *tu_function_named(const char *name);

#endif
