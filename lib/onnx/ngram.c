/* TfIdfVectorizer, which counts the runs of whole numbers that are in its pool. */
#include "core/hash.h"
#include "onnx/registry.h"
#include "op/cast.h"

/* tnet(1) states it. It bounds the work for each number of the input. */
enum { LONGEST = 32 };
enum { TF, IDF, TFIDF };

typedef struct {
    int mode;
    int64_t shortest;
    int64_t longest;
    int64_t skips;
    int64_t width;
    tu_dict *numbers; /* Of the pool's runs. */
    const tu_onnx_attribute *places;
    const tu_onnx_attribute *weights; /* May be NULL. */
} vocabulary;

static bool read_pool(vocabulary *v, const tu_onnx_attribute *pool, const tu_onnx_attribute *starts)
{
    const int64_t size = (int64_t)pool->ints.count;
    int64_t number = 0;
    for (size_t i = 0; i < starts->ints.count; i++) {
        const int64_t length = (int64_t)i + 1;
        const int64_t begin = starts->ints.items[i];
        const int64_t end = i + 1 < starts->ints.count ? starts->ints.items[i + 1] : size;
        if (begin < 0 || begin > end || end > size || (end - begin) % length != 0)
            return tu_fail("its ngram_counts does not fit its pool");
        for (int64_t at = begin; at < end; at += length) {
            if (!tu_dict_put(v->numbers, pool->ints.items + at, (size_t)length * sizeof at,
                             number++))
                return false;
        }
    }
    if (v->places->ints.count != (size_t)number ||
        (v->weights && v->weights->floats.count != (size_t)number))
        return tu_fail("its ngram_indexes or weights do not fit its pool");
    for (int64_t i = 0; i < number; i++) {
        if (v->places->ints.items[i] < 0 || v->places->ints.items[i] > INT32_MAX)
            return tu_fail("one of its ngram_indexes is out of range");
        v->width = tu_max(v->width, v->places->ints.items[i] + 1);
    }
    return true;
}

static bool prepare(tu_node_call *call)
{
    const tu_onnx_attribute *pool = tu_attribute(call, "pool_int64s");
    const tu_onnx_attribute *starts = tu_attribute(call, "ngram_counts");
    vocabulary *v = call->state = tu_alloc(1, sizeof *v);
    if (!v)
        return false;
    *v = (vocabulary){TF,
                      tu_int_attribute(call, "min_gram_length", 0),
                      tu_int_attribute(call, "max_gram_length", 0),
                      tu_int_attribute(call, "max_skip_count", 0),
                      0,
                      tu_dict_new(),
                      tu_attribute(call, "ngram_indexes"),
                      tu_attribute(call, "weights")};
    if (!pool || !starts || !v->places)
        return tu_fail("it needs pool_int64s, ngram_counts and ngram_indexes");
    if (v->shortest < 1 || v->longest < v->shortest || v->longest > LONGEST || v->skips < 0 ||
        v->skips > LONGEST)
        return tu_fail("its lengths must be in order from 1 to %d, and its skips no more", LONGEST);
    return v->numbers && tu_choice_attribute(call, "mode", "TF|IDF|TFIDF", &v->mode) &&
           read_pool(v, pool, starts);
}

/* The runs that start at the first of these numbers, and take each `stride`th. */
static void count_runs(const vocabulary *v, const int64_t *numbers, int64_t left, int64_t stride,
                       float *counts)
{
    int64_t run[LONGEST];
    for (int64_t length = 1; length <= v->longest && (length - 1) * stride < left; length++) {
        run[length - 1] = numbers[(length - 1) * stride];
        const bool is_wanted = length >= v->shortest && (length > 1 || stride == 1);
        const int64_t *found =
            is_wanted ? tu_dict_find(v->numbers, run, (size_t)length * sizeof *run) : NULL;
        if (!found)
            continue;
        float *count = &counts[v->places->ints.items[*found]];
        const float weight = v->mode != TF && v->weights ? v->weights->floats.items[*found] : 1;
        *count = v->mode == IDF ? weight : *count + weight;
    }
}

static bool vectorize(tu_node_call *call)
{
    const vocabulary *v = call->state;
    if (!tu_is_integer(call->in[0]->dtype))
        return tu_fail("it takes whole numbers, not %s", tu_dtype_name(call->in[0]->dtype));
    const tu_tensor *x =
        tu_need_rank(call, 0, 1, 2) ? tu_convert_exactly(call->in[0], TU_I64) : NULL;
    if (!x)
        return false;
    tu_shape shape = x->shape;
    const int64_t length = shape.dim[shape.rank - 1];
    shape.dim[shape.rank - 1] = v->width;
    tu_tensor *counts = tu_tensor_zeros(TU_F32, &shape);
    for (int64_t i = 0; counts && i < x->count; i++) {
        for (int64_t stride = 1; stride <= v->skips + 1; stride++)
            count_runs(v, (const int64_t *)x->data + i, length - i % length, stride,
                       (float *)counts->data + i / length * v->width);
    }
    return tu_give(call, 0, counts);
}

const tu_operator tu_ngram_operators[] = {
    {"TfIdfVectorizer", vectorize, 1, 1,
     "max_gram_length|max_skip_count|min_gram_length|mode|ngram_counts|ngram_indexes|pool_int64s|"
     "weights",
     .prepare = prepare},
    {0},
};
