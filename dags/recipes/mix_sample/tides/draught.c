/* Whether a boat may cross the bar. Depths are in centimetres. */
#include <stdbool.h>

static const int MARGIN = 30;

bool may_cross(int charted_depth, int tide, int draught)
{
    return charted_depth + tide >= draught + MARGIN;
}
