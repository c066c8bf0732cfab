#include "op/array/einsum_subscripts.h"

#include <inttypes.h>
#include <string.h>

/* The subscripts of one tensor. */
typedef struct {
    tu_labels letters;
    int ellipsis; /* How many letters come before it; -1 if there is none. */
} word;

bool tu_add_label(tu_labels *labels, int label)
{
    if (labels->count == TU_MAX_RANK)
        return tu_fail("a tensor has at most %d axes", TU_MAX_RANK);
    labels->of[labels->count++] = (unsigned char)label;
    return true;
}

static bool is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_arrow(const char *at)
{
    return strncmp(at, "->", 2) == 0;
}

/* Reads up to a comma, the arrow or the end. */
static bool read_word(const char **at, word *found)
{
    *found = (word){.ellipsis = -1};
    for (; **at && **at != ',' && !is_arrow(*at); ++*at) {
        if (found->ellipsis < 0 && strncmp(*at, "...", 3) == 0) {
            found->ellipsis = found->letters.count;
            *at += 2;
        } else if (**at != ' ' && !is_letter(**at)) {
            return tu_fail("a tensor's subscripts are letters and one '...', not '%s'", *at);
        } else if (**at != ' ' && !tu_add_label(&found->letters, **at)) {
            return false;
        }
    }
    return true;
}

static bool spell_out(const word *given, int hidden, tu_labels *labels)
{
    bool ok = true;
    for (int i = 0; i <= given->letters.count; i++) {
        for (int label = hidden - 1; ok && i == given->ellipsis && label >= 0; label--)
            ok = tu_add_label(labels, label);
        ok = ok && (i == given->letters.count || tu_add_label(labels, given->letters.of[i]));
    }
    return ok;
}

static bool note_lengths(tu_einsum_axes *axes, const tu_labels *labels, const tu_shape *shape)
{
    for (int axis = 0; axis < labels->count; axis++) {
        const int label = labels->of[axis];
        const int64_t length = shape->dim[axis];
        const int64_t own = shape->dim[tu_axis_labelled(labels, label)];
        const int64_t known = own != length ? own : axes->lengths[label];
        if (own != length || (known != length && known != 1 && length != 1))
            return tu_fail("an axis '%s' is both %" PRId64 " and %" PRId64 " long",
                           is_letter(label) ? (char[]){(char)label, 0} : "...", known, length);
        axes->lengths[label] = length == 1 ? known : length;
    }
    return true;
}

/* Also raises `most_hidden` to the number of axes that its ellipsis stands for. */
static bool read_input(const char **at, const tu_shape *shape, tu_labels *labels, int *most_hidden)
{
    const char *start = *at;
    word given;
    if (!read_word(at, &given))
        return false;
    const int hidden = shape->rank - given.letters.count;
    if (hidden < 0 || (hidden > 0 && given.ellipsis < 0))
        return tu_fail("the subscripts '%.*s' do not fit the shape %s", (int)(*at - start), start,
                       TU_SHAPE_TEXT(shape));
    *most_hidden = (int)tu_max(*most_hidden, hidden);
    return spell_out(&given, hidden, labels);
}

static bool read_output(const char *at, const int *uses, int hidden, word *output)
{
    if (!read_word(&at, output))
        return false;
    if (*at)
        return tu_fail("there is one result, so '%s' cannot follow it", at);
    if (hidden > 0 && output->ellipsis < 0)
        return tu_fail("the result needs '...' for the axes that it stands for in the operands");
    for (int axis = 0; axis < output->letters.count; axis++) {
        const int label = output->letters.of[axis];
        if (uses[label] == 0)
            return tu_fail("the result's '%c' is in no operand", label);
        if (tu_axis_labelled(&output->letters, label) != axis)
            return tu_fail("the result has '%c' twice", label);
    }
    return true;
}

static bool imply_output(const int *uses, word *output)
{
    *output = (word){.ellipsis = 0};
    for (int label = 'A'; label < TU_LABELS; label++) {
        if (uses[label] == 1 && !tu_add_label(&output->letters, label))
            return false;
    }
    return true;
}

static size_t count_inputs(const char *text)
{
    size_t count = 1;
    for (; *text && !is_arrow(text); text++)
        count += *text == ',';
    return count;
}

bool tu_read_subscripts(const char *text, tu_tensor *const *operands, size_t count,
                        tu_einsum_axes *axes)
{
    if (count_inputs(text) != count)
        return tu_fail("there are subscripts for %zu tensors, but it is given %zu",
                       count_inputs(text), count);
    if (count > TU_MOST_FACTORS)
        return tu_fail("it takes at most %d tensors", TU_MOST_FACTORS);
    *axes = (tu_einsum_axes){0};
    for (int label = 0; label < TU_LABELS; label++)
        axes->lengths[label] = 1;
    int uses[TU_LABELS] = {0};
    int hidden = 0;
    for (size_t i = 0; i < count; i++) {
        tu_labels *labels = &axes->inputs[i];
        text += i > 0;
        if (!operands[i] || !read_input(&text, &operands[i]->shape, labels, &hidden) ||
            !note_lengths(axes, labels, &operands[i]->shape))
            return false;
        for (int axis = 0; axis < labels->count; axis++)
            uses[labels->of[axis]]++;
    }
    word output;
    return (*text ? read_output(text + 2, uses, hidden, &output) : imply_output(uses, &output)) &&
           spell_out(&output, hidden, &axes->output);
}
