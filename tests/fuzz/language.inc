/* The targets for what is typed in a call. */
#include "call/pipeline_text.h"
#include "core/tape.h"
#include "expr/expr.h"
#include "expr/functions.h"
#include "io/path_pattern.h"
#include "tool/registry.h"

static const char *as_string(const tu_tensor *input)
{
    return tu_sprintf("%.*s", (int)tu_tensor_size(input), (const char *)input->data);
}

/* The context is x. */
static tu_tensor *look_up(void *context, const char *name)
{
    static const int64_t ints[] = {1, 0, -1};
    if (strcmp(name, "x") == 0)
        return context;
    if (strcmp(name, "i") == 0)
        return tu_tensor_from(TU_I64, TU_SHAPE(3), ints);
    if (strcmp(name, "z") == 0)
        return tu_tensor_zeros(TU_U8, TU_SHAPE(0, 3));
    return strcmp(name, "s") == 0 ? tu_tensor_string("cat") : tu_fail_null("no name %s", name);
}

static void use_gradient(const tu_tensor *result, tu_tensor *x)
{
    tu_tensor *dy = tu_is_inexact(result->dtype)
                        ? tu_tensor_zeros(tu_compute_dtype(result->dtype), &result->shape)
                        : NULL;
    tu_tensor *dx = NULL;
    if (dy && tu_tape_gradients(result, dy, &x, 1, &dx))
        use_tensor(dx);
}

static bool parse_expression(const fuzz_target *target, const tu_tensor *input)
{
    static const float reals[] = {1.5F, -2, 0, 4, 1e30F, -0.25F};
    (void)target;
    const tu_expr *expr = tu_expr_compile(as_string(input));
    tu_tensor *x = tu_tensor_from(TU_F32, TU_SHAPE(2, 3), reals);
    tu_tensor *variable = tu_tape_variable(x);
    if (!expr || !variable)
        return false;
    const tu_expr_env plain = {.lookup = look_up, .context = x};
    const tu_expr_env tracked = {.lookup = look_up, .context = variable};
    (void)tu_expr_is_rowwise(expr, &plain, &x->shape, 1);
    if (!use_tensor(tu_expr_evaluate(expr, &plain)))
        return false;
    const tu_tensor *result = tu_expr_evaluate(expr, &tracked);
    if (result)
        use_gradient(result, variable);
    return true;
}

/* Mutated text seldom spells a call. Here the first byte chooses a function, and each of the others
 * an awkward argument. FUZZ_SHOW=1 prints the call. */
static bool parse_call(const fuzz_target *target, const tu_tensor *input)
{
    static const char choices[] =
        "x|i|z|s|x[0]|x>0|x[None]|cast(x,'c64')|cast(i,'i8')|z[:,:0]|0|1|-1|2|3|17|0.5|nan|-inf|"
        "1e300|4294967296|9223372036854775807|-9223372036854775807-1|None|True|[]|[0,1]|[3,-1]|"
        "[[1,0],[0,2]]|[0,4294967296]|[9223372036854775807,2]|[-9223372036854775807-1]|'u8'|'wrap'";
    const uint8_t *bytes = input->data;
    size_t functions = 0;
    while (tu_functions[functions].signature)
        functions++;
    tu_words arguments;
    tu_text *text = tu_text_new();
    if (!text || !tu_split(choices, '|', &arguments) || input->count == 0 || bytes[0] >= functions)
        return true;
    const char *signature = tu_functions[bytes[0]].signature;
    tu_text_printf(text, "%.*s(", (int)strcspn(signature, "("), signature);
    for (int64_t i = 1; i < tu_min(input->count, 6); i++)
        tu_text_printf(text, "%s%s", i > 1 ? ", " : "",
                       arguments.items[bytes[i] % arguments.count]);
    tu_text_printf(text, ")");
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s\n", text->data);
    return parse_expression(target, tu_tensor_string(text->data));
}

/* The stages are prepared, but not run. Without a slash, they name only scratch files. */
static bool parse_pipeline(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *text = as_string(input);
    bool ok = false;
    tu_stage *stage = tu_stage_parse(tu_tool_named("tpipe"),
                                     &(tu_words){(const char *[]){"--", text}, 2}, NULL, &ok);
    return strchr(text, '/') || (ok && tu_stage_prepare(stage));
}

/* The text serves also as a pattern for paths, and as a key to put into one. */
static bool parse_operand(const fuzz_target *target, const tu_tensor *input)
{
    (void)target;
    const char *text = as_string(input);
    (void)tu_path_for_key(text, "a/b", 7);
    const char *path = tu_path_for_key("out/{key}/x", text, 7);
    require(!path || !strstr(path, "/../"), "a key stays inside its folder");
    tu_operand operand;
    return strchr(text, '/') ||
           (tu_operand_parse(text, &operand) && (!operand.tensor || use_tensor(operand.tensor)));
}
