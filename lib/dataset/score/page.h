/* What the parts of a report share. The page has no script, and refers to nothing outside it. */
#ifndef TU_DATASET_SCORE_PAGE_H
#define TU_DATASET_SCORE_PAGE_H

#include "dataset/score/review.h"
#include "dataset/score/table.h"

typedef struct {
    const tu_scoring *scoring;
    const tu_review *review;
    tu_text *html; /* It is marked as failed if anything that should go into it is missing. */
} tu_page;

extern const char *const tu_page_style[]; /* It ends with NULL. */

#define tu_page_printf(page, ...) tu_text_printf((page)->html, __VA_ARGS__)

/* The only ways for someone's text into the page: as an element's text or a quoted attribute's, cut
 * to so many columns. */
enum { TU_WHOLE_NAME = 200 };
void tu_page_text(const tu_page *page, const char *text, int most_columns);
void tu_page_class(const tu_page *page, int64_t label, int most_columns);

/* With commas between the thousands. */
tu_number_text tu_count_text(int64_t count);

/* Says which detections the confusions and the pictures are of. */
void tu_page_kept(const tu_page *page);

/* A class's curve, or the mean one, small enough for a row of the table. */
void tu_page_small_curve(const tu_page *page, int64_t label);

bool tu_page_curves(const tu_page *page);
bool tu_page_confusions(const tu_page *page);
bool tu_page_pictures(const tu_page *page);

#endif
