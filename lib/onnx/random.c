/* Operators that draw numbers. A draw is a constant to the gradient. */
#include <string.h>

#include "core/hash.h"
#include "core/tape.h"
#include "onnx/registry.h"
#include "op/dist/dist.h"
#include "op/layout.h"

/* A node's seed chooses among the streams of the run's, so records still get draws of their own. */
static tu_dist_call sampling(const tu_node_call *call, tu_dtype dtype)
{
    const double seed = tu_real_attribute(call, "seed", 0);
    return (tu_dist_call){(tu_dist_family)call->variant, TU_DIST_SAMPLE, .dtype = dtype,
                          .random =
                              tu_random_fork(&call->random, tu_hash_bytes(0, &seed, sizeof seed))};
}

/* Its errors name tdist's options, which are the node's attributes but for the dashes. */
static tu_tensor *sample(const tu_dist_call *dist)
{
    tu_tensor *draws = tu_dist(dist, NULL);
    for (char *at = tu_last_error()->message; !draws && (at = strstr(at, "--"));)
        memmove(at, at + 2, strlen(at + 2) + 1);
    return draws;
}

static tu_tensor *parameter(const tu_node_call *call, const char *name, double fallback)
{
    return tu_tensor_from(TU_F64, TU_SCALAR, &(double){tu_real_attribute(call, name, fallback)});
}

/* The shape and the type are the input's, if there is one. */
static bool read_form(const tu_node_call *call, tu_shape *shape, tu_dtype *dtype)
{
    tu_int_list lengths;
    *shape = tu_wire_shape(call->inputs);
    *dtype = call->input_count > 0 ? tu_wire_dtype(call->inputs) : TU_F32;
    if (call->input_count == 0 && !(tu_int_list_of(call, TU_NO_INPUT, "shape", &lengths) &&
                                    (lengths.is_given || tu_fail("it lacks the attribute shape")) &&
                                    tu_shape_from_list(&lengths, shape)))
        return false;
    return tu_dtype_attribute(call, "dtype", dtype) &&
           (tu_is_float(*dtype) || tu_fail("it draws floats, not %s", tu_dtype_name(*dtype)));
}

/* To op/dist, a uniform variate has a location and a scale too; its node has no such attributes. */
static bool draw(tu_node_call *call)
{
    tu_dist_call dist = sampling(call, TU_F32);
    tu_tensor **given = dist.parameters;
    given[TU_DIST_LOC] = parameter(call, "mean", 0);
    given[TU_DIST_SCALE] = parameter(call, "scale", 1);
    if (dist.family == TU_DIST_UNIFORM && !((given[TU_DIST_LOW] = parameter(call, "low", 0)) &&
                                            (given[TU_DIST_HIGH] = parameter(call, "high", 1))))
        return false;
    return given[TU_DIST_LOC] && given[TU_DIST_SCALE] &&
           read_form(call, &dist.sample_shape, &dist.dtype) && tu_give(call, 0, sample(&dist));
}

static bool give_as(tu_node_call *call, tu_tensor *draws, tu_dtype dtype)
{
    return draws && tu_dtype_attribute(call, "dtype", &dtype) &&
           (dtype != TU_TEXT || tu_fail("it cannot draw text")) &&
           tu_give(call, 0, tu_wrapped(draws, dtype));
}

static bool bernoulli(tu_node_call *call)
{
    tu_dist_call dist = sampling(call, tu_compute_dtype(call->in[0]->dtype));
    dist.parameters[TU_DIST_PROBS] = tu_tape_detach(call->in[0]);
    return tu_need_floats(call, 0) && dist.parameters[TU_DIST_PROBS] &&
           give_as(call, sample(&dist), call->in[0]->dtype);
}

static bool multinomial(tu_node_call *call)
{
    tu_dist_call dist = sampling(call, tu_compute_dtype(call->in[0]->dtype));
    const tu_int_list size = {true, 1, {tu_int_attribute(call, "sample_size", 1)}};
    dist.parameters[TU_DIST_LOGITS] = tu_tape_detach(call->in[0]);
    return tu_need_floats(call, 0) && tu_need_rank(call, 0, 2, 2) &&
           dist.parameters[TU_DIST_LOGITS] && tu_shape_from_list(&size, &dist.sample_shape) &&
           give_as(call, tu_permute(sample(&dist), (const int[]){1, 0}), TU_I32);
}

#define LIKE (TU_DRAWS_NUMBERS | TU_TAKES_WIRES)

const tu_operator tu_random_operators[] = {
    {"Bernoulli", bernoulli, 1, 1, "dtype|seed", TU_DRAWS_NUMBERS, TU_DIST_BERNOULLI},
    {"Multinomial", multinomial, 1, 1, "dtype|seed|sample_size", TU_DRAWS_NUMBERS,
     TU_DIST_CATEGORICAL},
    {"RandomNormal", draw, 0, 0, "dtype|seed|mean|scale|shape", TU_DRAWS_NUMBERS, TU_DIST_NORMAL},
    {"RandomNormalLike", draw, 1, 1, "dtype|seed|mean|scale", LIKE, TU_DIST_NORMAL},
    {"RandomUniform", draw, 0, 0, "dtype|seed|low|high|shape", TU_DRAWS_NUMBERS, TU_DIST_UNIFORM},
    {"RandomUniformLike", draw, 1, 1, "dtype|seed|low|high", LIKE, TU_DIST_UNIFORM},
    {0},
};
