/* A small font of straight strokes, which can be drawn at any size. */
#ifndef TU_OP_DRAW_FONT_H
#define TU_OP_DRAW_FONT_H

#include <stdint.h>

/* Points lie on a grid: x from 0 to 4, and y from 0 at the top of capitals to 6 on the baseline
 * and 8 at the foot of descenders. */
enum { TU_GLYPH_RIGHT = 4, TU_GLYPH_FOOT = 8 };

/* A character's strokes, between spaces. Each is a run of points, and each point two digits, x and
 * y. Accented Latin letters lose their accents; for others outside ASCII it gives NULL. */
const char *tu_glyph_strokes(uint32_t code);

#endif
