#include "op/box/order.h"

#include <inttypes.h>
#include <math.h>

#include "core/buffer.h"

bool tu_sort_by_score(int64_t *rows, int64_t count, const double *scores)
{
    TU_SCOPE;
    tu_ranked *items = tu_scratch((size_t)count * sizeof *items);
    for (int64_t i = 0; items && i < count; i++) {
        if (isnan(scores[rows[i]]))
            return tu_fail("the score of box %" PRId64 " is NaN; filter --score-above drops it",
                           rows[i]);
        items[i] = (tu_ranked){tu_best_first(scores[rows[i]]), rows[i]};
    }
    if (!items || !tu_sort_ranked(items, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        rows[i] = items[i].row;
    return true;
}
