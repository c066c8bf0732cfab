#include "onnx/constants.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/element.h"
#include "format/onnx/tensor.h"
#include "onnx/registry.h"
#include "onnx/roles.h"

typedef enum { NAMELESS, NAMED_WEIGHT, NAMED_CONSTANT } naming;

static naming meaning_of(const char *start, size_t length)
{
    static const char of_weights[] = "weight|bias|kernel|gamma|beta|embed|embedding|embeddings|"
                                     "token|tokens|logit|temperature";
    static const char of_constants[] = "mean|std|var|variance|eps|epsilon|mask|anchor|anchors|"
                                       "stride|strides|grid|freq|freqs|sin|cos";
    char word[16] = "";
    for (size_t i = 0; length < sizeof word && i < length; i++)
        word[i] = (char)tolower((unsigned char)start[i]);
    if (tu_choice_index(of_weights, word) >= 0)
        return NAMED_WEIGHT;
    return tu_choice_index(of_constants, word) >= 0 ? NAMED_CONSTANT : NAMELESS;
}

/* By the last word that tells, after any dot or slash: mask_token, but weight_mask. */
static naming naming_of(const char *name)
{
    naming found = NAMELESS;
    while (*name) {
        size_t length = 0;
        while (isalpha((unsigned char)name[length]))
            length++;
        if (length > 0 && meaning_of(name, length) != NAMELESS)
            found = meaning_of(name, length);
        if (*name == '.' || *name == '/')
            found = NAMELESS;
        name += length ? length : 1;
    }
    return found;
}

/* Masks, grids, ones and tables of sines start with whole numbers. Training leaves none.
 * Values that cannot be read tell nothing, and are reported if they are needed. */
static bool starts_round(tu_onnx_tensor *weight)
{
    enum { LOOKED_AT = 2 };
    const tu_tensor *values = tu_onnx_load(weight);
    for (int64_t i = 0; values && i < tu_min(values->count, LOOKED_AT); i++) {
        if (tu_real_at(values, i) != floor(tu_real_at(values, i)))
            return false;
    }
    return values;
}

static bool is_vector(const tu_shape *shape)
{
    int long_axes = 0;
    for (int i = 0; i < shape->rank; i++)
        long_axes += shape->dim[i] > 1;
    return shape->rank > 0 && long_axes <= 1;
}

static bool is_weight(tu_onnx_tensor *weight, unsigned roles)
{
    const tu_onnx_type *type = tu_onnx_type_numbered(weight->type);
    const naming name = naming_of(weight->name);
    if (!type || type->dtype == TU_TEXT || (roles & TU_ROLE_SETTING))
        return false;
    if (roles & TU_ROLE_LAYER)
        return true;
    if (roles & TU_ROLE_AVERAGED)
        return !starts_round(weight);
    if ((roles & TU_ROLE_BIAS) && is_vector(&weight->shape) && name != NAMED_CONSTANT)
        return true;
    if (name != NAMELESS)
        return name == NAMED_WEIGHT;
    return roles != 0 && !(roles & TU_ROLE_UNLIKELY) &&
           tu_shape_product(&weight->shape, 0, weight->shape.rank) > 1 && !starts_round(weight);
}

const bool *tu_onnx_find_constants(const tu_onnx_file *file)
{
    bool *are_constant = tu_alloc(file->graph.weights.count, sizeof(bool));
    TU_SCOPE;
    tu_graph *graph = are_constant ? tu_graph_build(file, &(tu_words){0}, tu_operator_named) : NULL;
    const unsigned *roles = graph && tu_graph_schedule(graph) ? tu_find_roles(graph) : NULL;
    for (size_t i = 0; roles && i < graph->sources.count; i++) {
        const tu_graph_source *source = &graph->sources.items[i];
        if (source->weight)
            are_constant[source->weight - file->graph.weights.items] =
                !is_weight(source->weight, roles[source->slot]);
    }
    return roles ? are_constant : NULL;
}

bool tu_onnx_name_constants(const tu_onnx_file *file, tu_words *names)
{
    const bool *are_constant = tu_onnx_find_constants(file);
    *names =
        (tu_words){are_constant ? tu_alloc(file->graph.weights.count, sizeof(char *)) : NULL, 0};
    for (size_t i = 0; names->items && i < file->graph.weights.count; i++) {
        if (are_constant[i])
            names->items[names->count++] = file->graph.weights.items[i].name;
    }
    return names->items;
}
