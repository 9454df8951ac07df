#include "render/render.h"

void cs_render_json(FILE *out, const json_t *report)
{
    json_dumpf(report, out, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}
