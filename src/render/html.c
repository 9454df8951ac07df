/* One page that needs no network: the report as JSON, and the script that draws it. */
#include "render/render.h"

extern const char cs_page_html[], cs_page_css[], cs_page_js[], cs_charts_js[];

/* Inside a script element, only "<" can end it or open a comment. In JSON it can stand only in a string. */
static int put_escaped(const char *json, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(json[i], out);
    return 0;
}

void cs_render_html(FILE *out, const json_t *report)
{
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"report\" type=\"application/json\">", cs_page_html, cs_page_css);
    json_dump_callback(report, put_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(13));
    fprintf(out, "</script>\n<script>\n%s\n%s</script>\n</html>\n", cs_charts_js, cs_page_js);
}
