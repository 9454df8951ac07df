#include "base/text.h"

#include "base/memory.h"

#include <stdio.h>
#include <utf8proc.h>

/* The length of the character at the start, or 0 if none is there. */
static size_t read_character(const char *bytes, size_t available, utf8proc_int32_t *code)
{
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)available, code);

    return (size_t)MAX(length, 0);
}

static bool steers_a_terminal(utf8proc_int32_t code)
{
    const utf8proc_property_t *property = utf8proc_get_property(code);
    bool breaks_lines = property->category == UTF8PROC_CATEGORY_ZL || property->category == UTF8PROC_CATEGORY_ZP;
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return property->category == UTF8PROC_CATEGORY_CC || breaks_lines || reorders;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

char *cs_put_printable(char *out, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length;) {
        if (is_plain(bytes[at])) {
            *out++ = bytes[at++];
            continue;
        }
        utf8proc_int32_t code;
        size_t good = read_character(bytes + at, length - at, &code);
        if (good && !steers_a_terminal(code)) {
            out = mempcpy(out, bytes + at, good);
            at += good;
        } else {
            out += snprintf(out, CS_ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
    *out = 0;
    return out + 1;
}

char *cs_printable(const char *bytes, size_t length)
{
    char *text = cs_resize(NULL, length + 1, CS_ESCAPE_BYTES);

    return cs_resize(text, (size_t)(cs_put_printable(text, bytes, length) - text), 1);
}

char *cs_without_marks(const char *bytes, size_t length)
{
    utf8proc_uint8_t *text = NULL;

    utf8proc_map((const utf8proc_uint8_t *)bytes, (utf8proc_ssize_t)length, &text, UTF8PROC_IGNORE);
    return (char *)text;
}

size_t cs_text_fit(const char *text, size_t columns, size_t *used)
{
    size_t length = 0;

    for (*used = 0; text[length];) {
        utf8proc_int32_t code;
        size_t bytes = is_plain(text[length]) ? 0 : read_character(text + length, strnlen(text + length, 4), &code);
        size_t width = bytes ? (size_t)utf8proc_charwidth(code) : 1;
        if (*used + width > columns)
            break;
        *used += width;
        length += MAX(bytes, 1);
    }
    return length;
}

size_t cs_text_width(const char *text)
{
    size_t width;

    cs_text_fit(text, SIZE_MAX, &width);
    return width;
}
